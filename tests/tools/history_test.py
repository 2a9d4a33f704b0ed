"""The checker behind `./dev faults`, on histories whose faults are known."""

import itertools
import math
import random
import unittest
from collections.abc import Sequence
from dataclasses import replace

from cluster.history import Operation, Outcome, check, faults_of_key, seconds_to_recover

A, B = 101, 102


def add(serial: int, start: float, end: float, count: int) -> Operation:
    return Operation("a", "one", serial, True, start, end, Outcome.DONE, count)


def read(start: float, end: float, count: int) -> Operation:
    return Operation("a", "one", 0, False, start, end, Outcome.DONE, count)


def failed(serial: int, start: float, outcome: Outcome = Outcome.UNKNOWN) -> Operation:
    return Operation("a", "one", serial, True, start, start + 1, outcome, error="502")


def has_an_order(left: Sequence[Operation], log: Sequence[int], count: int = 0) -> bool:
    """Linearizability by its definition: tries everything that could come next."""
    ends = [each.end for each in left if each.outcome is Outcome.DONE]
    return (not ends and count == len(log)) or any(
        each.outcome is not Outcome.REFUSED
        and each.start <= min(ends, default=math.inf)
        and (each.outcome is Outcome.UNKNOWN or each.count == count + each.is_add)
        and (not each.is_add or each.serial in log[count:count + 1])
        and has_an_order([*left[:index], *left[index + 1:]], log, count + each.is_add)
        for index, each in enumerate(left)
    )


class Checker(unittest.TestCase):
    def expect(self, fault: str, log: Sequence[int], *history: Operation) -> None:
        self.assertRegex("\n".join(faults_of_key(history, log)), fault or "^$")

    def test_lets_overlapping_operations_take_any_order(self) -> None:
        self.expect("", [B, A], add(A, 0, 9, 2), add(B, 1, 8, 1), read(4, 5, 2), read(4, 6, 1))

    def test_lets_an_unknown_add_run_late_or_never(self) -> None:
        self.expect("", [B], failed(A, 0), add(B, 2, 3, 1), read(4, 5, 1))
        self.expect("", [B, A], failed(A, 0), add(B, 2, 3, 1), read(4, 5, 1), read(6, 7, 2))

    def test_finds_a_lost_write(self) -> None:
        self.expect("was lost", [B], add(A, 0, 5, 1), add(B, 1, 4, 1))

    def test_finds_an_unknown_add_that_was_seen_and_then_lost(self) -> None:
        self.expect("seen and lost", [], failed(A, 0), read(2, 3, 1))
        self.expect("out of order", [B], failed(A, 0), read(2, 3, 1), add(B, 4, 5, 1))

    def test_finds_a_doubled_write_that_an_unknown_one_could_hide(self) -> None:
        self.expect("doubled", [B, B], failed(A, 0), add(B, 2, 3, 2))
        self.expect("doubled", [A, A], failed(A, 0), failed(B, 0))

    def test_finds_a_refused_write_that_ran(self) -> None:
        self.expect("refused write ran", [A], failed(A, 0, Outcome.REFUSED))

    def test_finds_a_write_that_nobody_sent(self) -> None:
        self.expect("nobody sent", [A], read(0, 1, 1))

    def test_finds_a_stale_read(self) -> None:
        self.expect("stale", [A], add(A, 0, 1, 1), read(2, 3, 0))
        self.expect("stale", [A], failed(A, 0), read(1, 2, 1), read(3, 4, 0))

    def test_finds_writes_that_go_against_real_time(self) -> None:
        self.expect("out of order", [B, A], add(A, 0, 1, 2), add(B, 2, 3, 1))

    def test_wants_last_reads_that_agree_with_the_log(self) -> None:
        history, logs = [failed(A, 0)], {"a": [A]}
        self.assertEqual([], list(check(history, [read(2, 3, 1)], logs)))
        for last in (read(2, 3, 0), replace(read(2, 3, 1), outcome=Outcome.REFUSED)):
            self.assertRegex("".join(check(history, [last], logs)), "a: the log ends at 1")

    def test_agrees_with_a_search_of_every_order(self) -> None:
        chance = random.Random(1)
        verdicts = set()
        for size, _ in itertools.product(range(1, 6), range(3000)):
            log = chance.choices(range(1, size + 1), k=chance.randrange(4))
            history = []
            for serial in range(1, size + 1):
                start = chance.randrange(8)
                end, count = start + chance.randrange(6), chance.randrange(4)
                done = [add(serial, start, end, count), read(start, end, count)]
                others = [failed(serial, start), failed(serial, start, Outcome.REFUSED)]
                history.append(chance.choice(done + others))
            verdict = has_an_order(history, log)
            verdicts.add((size, verdict))
            self.assertEqual(verdict, not any(faults_of_key(history, log)), (history, log))
        self.assertEqual(len(verdicts), 10)


class Recovery(unittest.TestCase):
    def test_takes_no_time_if_nothing_fails(self) -> None:
        self.assertEqual(seconds_to_recover([read(11, 12, 0)], 10, 20), 0)

    def test_counts_from_the_start_for_a_key_that_failed_before_it(self) -> None:
        self.assertEqual(seconds_to_recover([failed(A, 0), read(11, 12, 0)], 10, 20), 2)

    def test_lasts_until_the_answer_after_the_last_failure(self) -> None:
        history = [failed(A, 11), read(12, 13, 0), failed(B, 13), read(14, 15, 0), read(16, 17, 0)]
        self.assertEqual(seconds_to_recover(history, 10, 20), 5)

    def test_never_ends_while_one_key_fails(self) -> None:
        history = [replace(failed(A, 11), key="b"), read(14, 15, 0)]
        self.assertEqual(seconds_to_recover(history, 10, 20), math.inf)


if __name__ == "__main__":
    unittest.main()
