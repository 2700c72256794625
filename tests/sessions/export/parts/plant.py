"""Usage: plant.py write HOME | plant.py search PATH…

`write` makes seeded sessions of every format with words planted all over them. `search` fails if a file, a file's name
or an entry of a zip holds one. A planted word is all vowels, unlike DSH's words, and a planted number all sevens.
"""

import hashlib
import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path
from random import Random
from typing import Any

from devtools.conformance import episodes
from devtools.conformance.builder import Builder, text

NUMBER = 7777777777777
#: DSH's own words are planted too, in places where they are somebody's text.
OWN_WORD = "allowed-once"
PLANTED = re.compile(rb"(?i)[aeiou]{6}|7{13}|allowed-once|\\u00[46][159f]")
KEYS = ("message", "code", "name", "id", "type", "kind", "model", "provider", "cwd", "arguments", "attachmentId")
PREFIXES = ("", "", "", "deepseek", "sha256:", "forked-tool-result-", "/", "C:\\", "too large ", '{"a":"', "\ud83d")


def word(random: Random) -> str:
    return random.choice(PREFIXES) + "".join(random.choices("aeiou", k=12))


def plant(value: Any, random: Random, rate: float) -> Any:
    if isinstance(value, dict):
        new = {key: plant(member, random, rate) for key, member in value.items()}
        if random.random() < rate:
            new[word(random)] = {"type": word(random), "seq": NUMBER, "outcome": OWN_WORD, word(random): [NUMBER]}
        if random.random() < rate / 2:
            new[random.choice(KEYS)] = word(random)
        if "text" in new and random.random() < rate:
            new["text"] = random.choice((NUMBER, OWN_WORD))
        return new
    if isinstance(value, list):
        return [plant(item, random, rate) for item in value] + [word(random)] * (random.random() < rate / 4)
    if random.random() < rate:
        return random.choice((f"{value}{word(random)}", word(random), [word(random)], {word(random): 1}))
    return "rejected" if value == OWN_WORD else value


def lines_of(log_format: int, name: str, attachments: list[Any], random: Random) -> list[bytes]:
    builder = Builder(log_format)
    with builder.turn():
        builder.reply([text(f"{word(random)} and {word(random)}")])
    for episode in episodes.EPISODES:
        episode(builder)
    error = {"message": f"Bad request: {word(random)}", "code": word(random), "requestId": word(random)}
    rows = builder.log.rows + [
        {"type": "user/message", "seq": 1, "time": 1, "data": {"content": attachments}},
        {"type": "turn/end", "seq": 1, "time": 1, "data": {"reason": {"kind": "error", "error": error}}},
        {"type": "acme/note", "seq": 1, "time": 1, "data": {"turn": NUMBER, "outcome": OWN_WORD}},
    ]
    rows[0] |= {"id": name, "cwd": f"/{name}"}
    rate, lines = random.choice((0.02, 0.2, 0.7)), []
    for row in rows:
        # The type of an event is the one place whose word stays.
        planted = plant(row, random, rate) | {"type": row["type"]}
        line = json.dumps(planted, indent=1 if random.random() < 0.02 else None).encode()
        cut, junk = random.randrange(len(line)), word(random).encode(errors="replace")
        harmed = (
            line[:cut],
            line[cut:],
            line + line,
            b"\xef\xbb\xbf" + line,
            b"\0\0" + line + junk,
            junk,
            b"%d" % NUMBER,
        )
        others = (
            json.dumps({"type": word(random)[-12:], "data": NUMBER}).encode() + b"]}}",
            json.dumps({"type": word(random)}).encode(),
            json.dumps({"type": f"a sentence with {word(random)}", "seq": 1}).encode(),
            b"[" * 200 + json.dumps(word(random)).encode() + b"]" * 200,
            line.replace(b"aa", b"\\u0061\\u0061"),
            line.decode().encode("utf-16"),
        )
        lines.append((random.choice(harmed + others) if random.random() < 0.1 else line) + b"\n")
    return lines


def stored(lines: list[bytes], random: Random) -> bytes:
    """Cuts the text into frames at any byte, and damages it in every way."""
    whole, junk = b"".join(lines), b"aeiouaeiouae" * 3
    cuts = [0, len(lines[0]), *sorted(random.sample(range(len(lines[0]), len(whole)), 6)), len(whole)]
    frames = [
        subprocess.run(["zstd", "-q"], input=whole[start:end], capture_output=True, check=True).stdout
        for start, end in zip(cuts, cuts[1:], strict=False)
    ]
    frames[2] += b"\x50\x2a\x4d\x18" + len(junk).to_bytes(4, "little") + junk
    frames[3] += random.choice((junk, bytes(5000) + junk, b"\x1f\x8b" + junk, b"".join(lines[-3:]) + junk, b"{" + junk))
    frames[5] = frames[5][:-1] + bytes([frames[5][-1] ^ 1])
    frames[-1] = frames[-1][: -random.randrange(1, 20)]
    return b"".join(frames)


def write(home: Path) -> None:
    for seed in range(15):
        random, log_format = Random(seed), seed % 5
        name, attachments = "".join(random.choices("aeiou", k=12)), []
        png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x08\0\0\0\x08"
        for kind, shelf, start in (("image", "objects", png), ("image", "objects", b""), ("file", "file-objects", b"")):
            content = start + name.encode() * 20
            # Every fourth attachment is corrupt, and its hash is a planted word too.
            digest = hashlib.sha256(content).hexdigest() if seed % 4 else "".join(random.choices("ae", k=64))
            attachments.append({"type": kind, "attachment": {"attachmentId": f"sha256:{digest}", "name": name}})
            for place in (f"{shelf}/{digest[:2]}/{digest}", f"files/{digest[:2]}/{digest}/{name}"):
                (file := home / "attachments/v1" / place).parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
        lines = lines_of(log_format, name, attachments, random)
        (folder := home / f"sessions/--{name}--/{name}").mkdir(parents=True)
        log = f"session{f'.v{log_format}' if log_format else ''}.jsonl"
        (folder / f"{log}.{name}.bak").write_bytes(b"".join(lines))
        if seed % 3:
            (folder / f"{log}.zstd").write_bytes(stored(lines, random))
        else:
            (folder / log).write_bytes(b"".join(lines) + lines[-1][: random.choice((-1, -9))] + name.encode())


def search(paths: list[Path]) -> None:
    for path in paths:
        texts = {str(path): b"" if zipfile.is_zipfile(path) else path.read_bytes()}
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                texts = {name: name.encode() + archive.read(name) for name in archive.namelist()}
        for name, content in texts.items():
            # A word may be in stream pieces or in UTF-16. A hash may have six of `a` and `e` by chance.
            joined = re.sub(rb'","|\0|(?<![0-9a-f])(?=[ae]*[0-9b-df])[0-9a-f]{64}', b"", content)
            if found := PLANTED.search(joined):
                sys.exit(f"{name} holds {joined[max(0, found.start() - 80) : found.end() + 40]!r}")


if __name__ == "__main__":
    write(Path(sys.argv[2])) if sys.argv[1] == "write" else search([Path(path) for path in sys.argv[2:]])
