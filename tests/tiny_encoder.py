"""Small transformers with random weights, saved as the Hub holds real ones."""

from string import ascii_lowercase

import toy
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

SETTINGS = {"width": 32, "epochs": 14, "learning_rate": 0.01, "encoder_learning_rate": 0.002}


def numbered(pieces):
    return {piece: number for number, piece in enumerate(dict.fromkeys(pieces))}


def write(folder, kind, positions=1.0, **changes):
    """A RoBERTa with bytes, or another kind with word pieces. Each reads 46 pieces at once."""
    import torch
    import transformers

    # The vocabularies are written out, since a tokeniser's training is not repeatable.
    texts = toy.texts(100)[0] + [" ".join(words) for words in toy.sentences(100)[0]]
    words = sorted({word for text in texts for word in text.split()})
    if kind != "roberta":
        specials, letters = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]"], ascii_lowercase + "§,'"
        pieces = [*specials, *letters, *(f"##{letter}" for letter in letters), *words]
        tokenizer = Tokenizer(models.WordPiece(numbered(pieces), unk_token="[UNK]"))
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    else:
        specials = ["<pad>", "<s>", "</s>", "<unk>", "<mask>"]
        merges = sorted({(f"Ġ{word[:n]}", word[n]) for word in words for n in range(len(word))})
        pieces = [*specials, *sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, merges)]
        tokenizer = Tokenizer(models.BPE(numbered(pieces), merges))
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.BertProcessing((specials[2], 2), (specials[1], 1))
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=tokenizer.get_vocab_size(),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=48,
        pad_token_id=0,
    )
    config.update(changes)
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(config)
    if positions != 1:
        model.embeddings.position_embeddings.weight.data *= positions
    model.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder
