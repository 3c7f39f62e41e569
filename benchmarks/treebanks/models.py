"""The treebanks, their raw text, and the models that are trained on them once."""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.treebanks import multext

TREEBANKS = {
    "gd": "gd/gd_arcosg",
    "ga": "ud/ga_idt",
    "wo": "ud/wo_wtb",
    "vi": "ud/vi_vtb",
    "zh": "ud/zh_gsdsimp",
}
CAPSTEXT = sys.executable, "-m", "capstext"


@dataclass(frozen=True)
class Models:
    data: Path
    work: Path
    multext: Path

    def treebank(self, language: str, part: str) -> Path:
        if language in multext.LANGUAGES:
            if not (path := self.work / f"{language}-{part}.conllu").exists():
                multext.write_part(self.multext, language, part, path)
            return path
        part = "dev" if (language, part) == ("zh", "train") else part
        return self.data / f"{TREEBANKS[language]}-ud-{part}.conllu"

    def raw_text(self, language: str, *parts: str) -> Path:
        """Join the `# text` lines by spaces, with a blank line at each paragraph or document."""
        conllu = "\n".join(self.treebank(language, part).read_text("utf-8") for part in parts)
        paragraphs = re.split(r"^# new(?:par|doc)", conllu, flags=re.MULTILINE)
        texts = (" ".join(re.findall(r"^# text = (.*)", each, re.MULTILINE)) for each in paragraphs)
        path = self.work / f"{language}-{'-'.join(parts)}.txt"
        path.write_text("\n\n".join(filter(None, texts)) + "\n", "utf-8")
        return path

    def trained(self, language: str, system: str) -> Path:
        """Return the model for a name such as `fast`, `accurate:epochs=3` or `udpipe:epochs=12`."""
        path = self.work / re.sub(r"[^\w=-]", "_", f"{language}-{system}")
        name, *settings = re.split("[:,]", system)
        if path.exists():
            return path
        if name == "udpipe":
            from benchmarks.peers import udpipe

            options = {key: int(value) for key, value in (x.split("=") for x in settings)}
            udpipe.train(self.treebank(language, "train"), path, **options)
        else:
            train(self.treebank(language, "train"), path, name, settings)
        return path


def train(treebank: Path, out: Path, preset: str, settings: list[str]) -> None:
    """Learn all the columns, or the one that a setting such as `column=upos` names."""
    given = dict(each.split("=") for each in settings)
    flags = ["--preset", preset, "--tag-column", given.pop("column", "all"), "--out", str(out)]
    flags += [part for key, value in given.items() for part in ("--set", f"{key}={value}")]
    subprocess.run([*CAPSTEXT, "train", treebank, *flags], check=True, stdout=sys.stderr)
