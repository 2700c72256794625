"""Seeded made-up prose, code and command output that compress about as real text does."""

import itertools
import random
import uuid

COMMON = (
    "the a to of and is in that it for this with not be on we I so if as are but can when from which then "
    "now should will has have because before after each only one all there what first also still need let "
    "file test function value error line change call read write check return case type path name list "
    "string number result output input build run look fix add use keep make find see means seems fails "
    "passes empty missing wrong same new old last next other every order cache index config request "
    "response buffer parser module method field option default version length offset count loop branch"
).split()
SYLLABLES = (
    "al an ar ba be ca co con de di en er ex fa fi for ga ge im in ing io ka la le li lo ma me ment mi mo "
    "na ne no or pa per po pre pro ra re ri ro sa se si so sta ta ter ti tion to tra un ur va ver"
).split()
FOREIGN = (
    "配置文件",
    "缓存已失效",
    "请再检查一次",
    "テスト結果",
    "다시 시도",
    "größer",
    "café",
    "ошибка",
    "✅",
    "🚀",
    "→",
)


class Filler:
    def __init__(self, seed: str) -> None:
        self.random = rng = random.Random(seed)
        rare = ["".join(rng.choices(SYLLABLES, k=rng.randint(2, 4))) for _ in range(6000)]
        self._words = COMMON + rare
        self._weights = _zipf(len(self._words))
        # Real writing reuses whole phrases and names, not just words.
        self._phrases = [" ".join(self._pick(rng.randint(1, 4))) for _ in range(30000)]
        self._phrase_weights = _zipf(len(self._phrases))
        self._names = ["_".join(rng.choices(self._words[40:900], k=rng.randint(1, 3))) for _ in range(4000)]

    def size(self, median: int, spread: float, limit: int) -> int:
        """A long-tailed size."""
        return max(1, min(limit, round(median * self.random.lognormvariate(0, spread))))

    def uuid(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def name(self) -> str:
        return self.random.choice(self._names)

    def sentence(self) -> str:
        rng = self.random
        parts = rng.choices(self._phrases, cum_weights=self._phrase_weights, k=rng.randint(3, 8))
        if rng.random() < 0.3:
            parts.insert(rng.randint(1, len(parts)), f"`{self.name()}`")
        if rng.random() < 0.05:
            parts.append(rng.choice(FOREIGN))
        text = " ".join(parts)
        return f"{text[0].upper()}{text[1:]}."

    def prose(self, length: int) -> str:
        text = self.sentence()
        while len(text) < length:
            text += ("\n\n" if self.random.random() < 0.25 else " ") + self.sentence()
        return text

    def listing(self, length: int) -> str:
        """What a tool prints: source code, or a test run."""
        rng = self.random
        scope = rng.sample(self._names, 30)
        is_code = rng.random() < 0.7
        lines: list[str] = []
        while length > 0:
            a, b, c = rng.choices(scope, k=3)
            if is_code:
                line = rng.choice(
                    (
                        f"    let {a} = {b}.{c}({rng.randrange(256)})?;",
                        f'        return Err(format!("{a}: {{}}", {b}));',
                        f"pub fn {a}(&self, {b}: &str) -> Result<usize> {{",
                        f"    if {a}.is_empty() && {b} > {c}.len() {{",
                        f"    // {self.sentence()}",
                        "    }",
                    )
                )
            else:
                line = f"test {a}::{self.name()} ... ok ({rng.random():.3f}s, {rng.getrandbits(28):07x})"
            lines.append(line)
            length -= len(line) + 1
        return "\n".join(lines) + "\n"

    def _pick(self, count: int) -> list[str]:
        return self.random.choices(self._words, cum_weights=self._weights, k=count)


def _zipf(count: int) -> list[float]:
    return list(itertools.accumulate(1 / (rank + 2) for rank in range(count)))
