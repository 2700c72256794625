for flags in "" "--cache-size 1M --threads 1" --read-only; do
    sessionfs mount $flags $MNT
    python3 - $MNT/sessions/*/*/*.jsonl <<'END'
import os, random, sys
text, dice = open("text", "rb").read(), random.Random(1)
for path in sys.argv[1:]:
    log = os.open(path, os.O_RDONLY)
    assert os.fstat(log).st_size == len(text)
    for _ in range(100):
        offset, size = dice.randrange(len(text) + 10), dice.choice([1, 4097, 3_000_000])
        assert os.pread(log, size, offset) == text[offset : offset + size], (path, offset, size)
END
    sessionfs unmount $MNT
done
