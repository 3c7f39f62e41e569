"""Small transformers with random weights, saved as the Hub holds real ones."""

import toy
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

SETTINGS = {"width": 32, "epochs": 6, "learning_rate": 0.01, "encoder_learning_rate": 0.002}


def write(folder, kind):
    """A BERT with word pieces, or a RoBERTa with bytes. Each reads 46 pieces at once."""
    import torch
    import transformers

    if kind == "bert":
        specials = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]"]
        tokenizer = Tokenizer(models.BPE(unk_token="[UNK]", continuing_subword_prefix="##"))
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        options = {"continuing_subword_prefix": "##", "initial_alphabet": list("§,'")}
    else:
        specials = ["<pad>", "<s>", "</s>", "<unk>", "<mask>"]
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        options = {"initial_alphabet": pre_tokenizers.ByteLevel.alphabet()}
    texts = toy.texts(100)[0] + [" ".join(words) for words in toy.sentences(100)[0]]
    trainer = trainers.BpeTrainer(special_tokens=specials, show_progress=False, **options)
    tokenizer.train_from_iterator(texts, trainer)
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
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder
