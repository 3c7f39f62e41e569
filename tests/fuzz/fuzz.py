"""Feed damaged files to every reader and to model loading, under caps on memory and time.

Anything but a result or a CapstextError is printed, and makes the exit status 1.
"""

import argparse
import faulthandler
import gzip
import io
import json
import logging
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
import zipfile
from collections import Counter
from itertools import count, takewhile
from pathlib import Path

from fuzz_samples import samples_by_reader

import capstext

MAX_BYTES, MAX_SECONDS = 2_000_000_000, 30
SIGNS = [*(bytes([n]) for n in b'\0\n\r\t ,;"[]{}#_-.:9\xff\xc3'), b"\n\n", b"9" * 30, b"[" * 3000]
VALUES = [None, True, -1, 0, 1, 7, 1e300, -1e300, 10**30, "", "x", [], [[]], {}, [0], ["x"] * 3]


def damaged(content, draw):
    content = bytearray(content)
    for _ in range(draw.choice([1, 1, 2, 5])):
        start = draw.randrange(len(content) + 1)
        end = start + draw.choice([0, 1, 1, 4, 30, len(content)])
        twice = content[start:end] * 2
        content[start:end] = draw.choice([b"", twice, draw.randbytes(1), *draw.sample(SIGNS, 3)])
    return bytes(content)


def edited(value, draw):
    """JSON with one part, at any depth, replaced."""
    if not (value and isinstance(value, list | dict)) or draw.random() < 0.1:
        return draw.choice(VALUES)
    key = draw.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = edited(value[key], draw)
    return value


def spoiled(name, content, draw):
    """Mostly keep an archive or JSON well formed, so that the damage reaches the reader."""
    if draw.random() < 0.3:
        return damaged(content, draw)
    if name.endswith(".gz"):
        return gzip.compress(spoiled(name[:-3], gzip.decompress(content), draw))
    if name.endswith((".zip", ".xlsx")):
        with (
            zipfile.ZipFile(io.BytesIO(content)) as old,
            zipfile.ZipFile(out := io.BytesIO(), "w") as new,
        ):
            chosen = draw.choice(old.namelist())
            for member in old.namelist():
                own = old.read(member)
                new.writestr(member, spoiled(member, own, draw) if member == chosen else own)
        return out.getvalue()
    if name.endswith((".json", ".jsonl")):
        parts = content.splitlines() if name.endswith("l") else [content]
        place = draw.choice([0, draw.randrange(len(parts))])
        parts[place] = json.dumps(edited(json.loads(parts[place]), draw)).encode()
        return b"\n".join(parts)
    return damaged(content, draw)


def fault_in(sample, read, draw, outcomes):
    """Damage one of a sample's files, read it, and put it back."""
    files = [x for x in sorted(sample.rglob("*")) if x.is_file() and x.name != "README.md"]
    path = draw.choice(files or [sample])
    whole = {each: each.read_bytes() for each in {path, *sample.glob("model.json")}}
    path.write_bytes(spoiled(path.name, whole[path], draw))
    signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS)  # of CPU time, as the machine may be busy
    try:
        read(sample, draw)
        outcomes["results"] += 1
    except capstext.CapstextError:
        outcomes["clear errors"] += 1
    except BaseException as error:  # a panic in Rust is no Exception
        return traceback.extract_tb(error.__traceback__)[-1], f"{path.name}: {error!r:.200}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        for each, original in whole.items():
            each.write_bytes(original)
    return None


def case_numbers(options, samples):
    if options.seconds is None:
        return range(options.first, options.first + options.cases * samples)
    end = time.process_time() + options.seconds
    return takewhile(lambda _: time.process_time() < end, count(options.first))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readers", nargs="*", help="by default all")
    parser.add_argument("--cases", type=int, default=20, help="for each sample (default: 20)")
    parser.add_argument("--seconds", type=float, help="of CPU time for each reader, instead")
    parser.add_argument("--first", type=int, default=0, help="the first case, which is its seed")
    options, faults = parser.parse_args(), set()
    logging.getLogger("capstext").setLevel(logging.ERROR)
    in_memory = next(filter(Path.is_dir, [Path("/dev/shm")]), None)  # a disk is many times slower
    with tempfile.TemporaryDirectory(dir=in_memory) as scratch:
        readers = samples_by_reader(Path(scratch))
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
        faulthandler.register(signal.SIGPROF, chain=True)
        for name in options.readers or list(readers):
            samples, outcomes = readers[name], Counter()
            for case in case_numbers(options, len(samples)):
                draw = random.Random(f"{name} {case}")
                if fault := fault_in(*samples[case % len(samples)], draw, outcomes):
                    place, cause = fault
                    if (place.filename, place.lineno) not in faults:
                        print(f"{name}, case {case}, {cause} at {place}", flush=True)
                    faults.add((place.filename, place.lineno))
            print(f"{name}: {dict(outcomes)}", flush=True)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
