"""Each misuse raises `quorate.Error`, and the machine then goes on as if nothing had happened."""

import unittest
from concurrent.futures import ThreadPoolExecutor

import quorate

CONFIG = {"protocol": "commit-reveal", "node": {"session": bytes(32), "role": "user", "timeout_ms": 5000}}
BEGIN = {"type": "begin", "draw": 2**64 - 1, "secret": "5e" * 32}


class Errors(unittest.TestCase):
    def test_an_unknown_protocol_is_named(self):
        with self.assertRaisesRegex(quorate.Error, "no protocol `raft`"):
            quorate.Machine(CONFIG | {"protocol": "raft"})
        with self.assertRaisesRegex(quorate.Error, "no protocol `raft`"):
            quorate.call({"protocol": "raft", "function": "quorum", "input": {}})

    def test_an_empty_record_is_no_first_start(self):
        for record in ["", b"", {}]:
            with self.assertRaisesRegex(quorate.Error, "the record"):
                quorate.Machine(CONFIG, record)

    def test_bad_input_leaves_the_machine_as_it_was(self):
        machine = quorate.Machine(CONFIG)
        for bad in [None, "{", BEGIN | {"draw": float("nan")}, BEGIN | {"secret": object()}, BEGIN | {"x": "\ud800"}]:
            with self.assertRaises(quorate.Error):
                machine.step(bad)
        step = machine.step(BEGIN)
        self.assertEqual(step, quorate.Machine(CONFIG).step(BEGIN))
        self.assertIn(BEGIN["secret"], step.record)
        self.assertNotIn(BEGIN["secret"], repr(step))

    def test_threads_take_turns(self):
        machine = quorate.Machine(CONFIG)
        with ThreadPoolExecutor(4) as pool:
            steps = list(pool.map(machine.step, [BEGIN] * 100))
        self.assertEqual(sum(step.record is not None for step in steps), 1)


unittest.main()
