"""The example: its tokens against NumPy's, and the loop of dump, compile, install and run."""
import itertools
import os
import re
from pathlib import Path

import numpy as np

from harness import ProgramTest

DECODER = Path(os.environ["OP_COMPILER_BUILD"]) / "examples/decoder/decoder"
LAYERS, VOCABULARY, HEADS, HEAD, MLP_WIDTH, CONTEXT = 4, 2048, 4, 64, 704, 64
WIDTH = HEADS * HEAD


def model_weights():
    """The embedding, each layer's six tensors, and the last norm and matrix."""
    def matrix(*shape):
        return shape, 0, 0.125
    gamma = (WIDTH,), 1, 0.25
    layer = [gamma, matrix(3 * WIDTH, WIDTH), matrix(WIDTH, WIDTH),
             gamma, matrix(2 * MLP_WIDTH, WIDTH), matrix(WIDTH, MLP_WIDTH)]
    seed = np.uint32([1])
    for shape, mean, spread in [((VOCABULARY, WIDTH), 0, 1), *layer * LAYERS, gamma,
                                matrix(VOCABULARY, WIDTH)]:
        # The example's linear congruential generator, in closed form.
        powers = np.full(np.prod(shape), 1664525, np.uint32).cumprod(dtype=np.uint32)
        sums = powers.cumsum(dtype=np.uint32) - powers + np.uint32(1)
        seeds = powers * seed + sums * np.uint32(1013904223)
        seed = seeds[-1:]
        values = np.float32(mean + spread * ((seeds >> 16) / 32768 - 1))
        yield (values.view(np.uint32) >> 16 << 16).view(np.float32).reshape(shape).astype(float)


def norm(x, gamma):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * gamma


def rotate(x, position):
    angles = position * 10000.0 ** -(np.arange(0, HEAD, 2) / HEAD)
    turned = (x[..., :HEAD // 2] + 1j * x[..., HEAD // 2:]) * np.exp(1j * angles)
    return np.concatenate([turned.real, turned.imag], -1)


def attend(qkv, cache):
    query, key, value = qkv.reshape(-1, 3, HEADS, HEAD).swapaxes(0, 1)
    position = len(cache)
    cache.append((rotate(key, position), value))
    keys, values = map(np.stack, zip(*cache))
    scores = (rotate(query, position) * keys).sum(-1, keepdims=True) / np.sqrt(HEAD)
    shares = np.exp(scores - scores.max(0))
    return (shares / shares.sum(0) * values).sum(0).reshape(-1, WIDTH)


def expected_digest(batch, steps):
    embedding, *layers, last_gamma, head = model_weights()
    tokens, digest = np.arange(batch), 0xcbf29ce484222325
    for step in range(steps):
        if step % CONTEXT == 0:
            caches = [[] for _ in range(LAYERS)]
        x, weights = embedding[tokens], iter(layers)
        for cache in caches:
            gamma, qkv, output, mlp_gamma, gate_up, down = itertools.islice(weights, 6)
            x = x + attend(norm(x, gamma) @ qkv.T, cache) @ output.T
            gate, up = np.split(norm(x, mlp_gamma) @ gate_up.T, 2, -1)
            x = x + (gate / (1 + np.exp(-gate)) * up) @ down.T
        tokens = (norm(x, last_gamma) @ head.T).argmax(-1)
        for token in tokens:
            digest = (digest ^ int(token)) * 0x100000001b3 % 2**64
    return f"{digest:016x}"


class Decoder(ProgramTest):
    def decode(self, batch, steps, *arguments, **options):
        """Returns the digest, the hits and the misses."""
        result = self.run_program("--batch", batch, "--steps", steps, *arguments, program=DECODER,
                                  **options)
        self.assertEqual(result.stderr, "")
        found = re.search(r"digest (\w+).* (\d+) hits, (\d+) misses", result.stdout, re.S)
        return found[1], int(found[2]), int(found[3])

    def test_the_tokens_are_numpys(self):
        for batch, steps, threads in ((1, CONTEXT + 3, 1), (5, 6, 3)):
            self.assertEqual(self.decode(batch, steps, "--threads", threads)[0],
                             expected_digest(batch, steps))

    def test_its_own_dumps_turn_every_miss_into_a_hit(self):
        digest, hits, launches = self.decode(2, 8, env={"STATIC_KERNEL_DUMP_ARGS": "dumps"})
        self.assertEqual(hits, 0)
        (folder,) = self.work.glob("dumps/*_debug")
        self.run_program(program=self.build("--strict", dumps=folder).package)
        self.assertEqual(self.decode(2, 8), (digest, launches, 0))
        _, hits, misses = self.decode(3, 8)
        self.assertEqual(hits, 0)
        self.assertGreater(misses, launches // 2)
        self.assertEqual(self.decode(2, 8, "--install-path", "empty"), (digest, 0, launches))

    def test_wrong_arguments(self):
        for words in (["--batch", "0"], ["--steps", "1x"], ["--threads="], ["--what"], ["stray"]):
            result = self.run_program(*words, program=DECODER, status=2)
            self.assertIn(words[0].rstrip("="), result.stderr)
