"""Seeded damage to a file, for checking that a parser gives a result or a clear refusal."""

import random
import warnings

from backend.errors import InputError

_TOKENS = [
    *(b"", b"0", b"-1", b"1e999", b"nan", b"1e-320", b"99999999999", b"1e300", b"null", b"[]"),
    *(b",", b";", b"\t", b'"', b"\n", b"\r", b" ", b"#", b"\x00", b"\xff\xff\xff\x7f", b"\xff\xff"),
]


def mutants(data, count, seed=0, within=None):
    """Copies of `data` with a few changes each. `within` lists the places to overwrite."""
    rng = random.Random(seed)
    for _ in range(count):
        mutant = bytearray(data)
        for _ in range(rng.randint(1, 3)):
            at = rng.choice(within) if within else rng.randrange(len(mutant) + 1)
            token = rng.choice([*_TOKENS, rng.randbytes(1), rng.randbytes(4)])
            action = rng.random()
            if action < 0.06:
                del mutant[at:]
            elif within:
                mutant[at : at + len(token)] = token
            elif action < 0.15:
                mutant[at:at] = mutant[rng.randrange(at + 1) : at]
            else:
                mutant[at : at + rng.randint(0, 6)] = token
        yield bytes(mutant)


def outcomes(read, files):
    """How many files were read and how many refused. Any other end, or a warning, is raised."""
    read_count = refused = 0
    for data in files:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error")
                read(data)
            read_count += 1
        except InputError as error:
            assert str(error).endswith("."), error
            assert len(str(error)) < 1000, error
            refused += 1
    return read_count, refused
