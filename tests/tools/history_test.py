"""The checker behind `./dev faults`, on histories whose faults are known."""

import itertools
import math
import random
import unittest
from collections.abc import Sequence
from dataclasses import replace

from cluster.history import Operation, Outcome, check, faults_of_key, seconds_to_recover


def add(start: float, end: float, count: int) -> Operation:
    return Operation("a", "one", True, start, end, Outcome.DONE, count)


def read(start: float, end: float, count: int, node: str = "one") -> Operation:
    return Operation("a", node, False, start, end, Outcome.DONE, count)


def failed(start: float, outcome: Outcome = Outcome.UNKNOWN) -> Operation:
    return Operation("a", "one", True, start, start + 1, outcome, error="502")


def has_an_order(left: Sequence[Operation], count: int = 0) -> bool:
    """Linearizability by its definition: tries everything that could come next."""
    ends = [each.end for each in left if each.outcome is Outcome.DONE]
    return not ends or any(
        each.outcome is not Outcome.REFUSED
        and each.start <= min(ends)
        and (each.outcome is Outcome.UNKNOWN or each.count == count + each.is_add)
        and has_an_order([*left[:index], *left[index + 1:]], count + each.is_add)
        for index, each in enumerate(left)
    )


class Checker(unittest.TestCase):
    def expect(self, fault: str, *history: Operation) -> None:
        self.assertRegex("\n".join(faults_of_key(history)), fault or "^$")

    def test_lets_overlapping_operations_take_any_order(self) -> None:
        self.expect("", add(0, 9, 2), add(1, 8, 1), read(2, 3, 0), read(4, 5, 2), read(4, 6, 1))

    def test_lets_an_unknown_add_run_late_or_never(self) -> None:
        self.expect("", failed(0), add(2, 3, 1), read(4, 5, 1))
        self.expect("", failed(0), add(2, 3, 1), read(4, 5, 1), read(6, 7, 2))

    def test_finds_a_lost_write(self) -> None:
        self.expect("lost", add(0, 5, 1), add(1, 4, 1))
        self.expect("lost", add(0, 1, 1), add(2, 3, 2), read(4, 5, 1))

    def test_finds_an_unknown_add_that_was_seen_and_then_lost(self) -> None:
        self.expect("lost", failed(0), read(2, 3, 1), add(4, 5, 1))

    def test_finds_a_doubled_write(self) -> None:
        self.expect("doubled", add(0, 1, 1), add(2, 3, 3))
        self.expect("doubled", failed(0), read(2, 3, 2))

    def test_finds_a_refused_write_that_ran(self) -> None:
        self.expect("refused one ran", failed(0, Outcome.REFUSED), read(2, 3, 1))

    def test_does_not_blame_an_add_that_had_yet_to_start(self) -> None:
        self.expect("doubled", read(0, 1, 1), failed(2))

    def test_finds_a_stale_read(self) -> None:
        self.expect("stale", add(0, 9, 1), read(1, 2, 1), read(3, 4, 0, "two"))

    def test_finds_writes_that_go_against_real_time(self) -> None:
        self.expect("out of order", add(0, 1, 2), add(2, 3, 1))

    def test_wants_last_reads_that_agree(self) -> None:
        history = [failed(0)]
        self.assertEqual([], list(check(history, [read(2, 3, 1), read(4, 5, 1, "two")])))
        wrong: list[list[Operation]] = [[], [failed(2)], [read(2, 3, 0), read(4, 5, 1, "two")]]
        for last in wrong:
            self.assertRegex("".join(check(history, last)), "a: the last reads")

    def test_agrees_with_a_search_of_every_order(self) -> None:
        chance = random.Random(1)
        verdicts = set()
        for size, _ in itertools.product(range(1, 7), range(3000)):
            history = []
            for _ in range(size):
                start = chance.randrange(8)
                end, count = start + chance.randrange(6), chance.randrange(4)
                choices = [add(start, end, count), read(start, end, count), failed(start)]
                history.append(chance.choice([*choices, failed(start, Outcome.REFUSED)]))
            verdict = has_an_order(history)
            verdicts.add((size, verdict))
            self.assertEqual(verdict, not any(faults_of_key(history)), history)
        self.assertEqual(len(verdicts), 12)


class Recovery(unittest.TestCase):
    def test_takes_no_time_if_nothing_fails(self) -> None:
        self.assertEqual(seconds_to_recover([add(11, 12, 1)], 10, 20), 0)

    def test_counts_from_the_start_for_a_key_that_failed_before_it(self) -> None:
        self.assertEqual(seconds_to_recover([failed(0), add(11, 12, 1)], 10, 20), 2)

    def test_lasts_until_the_answer_after_the_last_failure(self) -> None:
        history = [add(10, 11, 1), failed(11), add(12, 13, 2), failed(13), add(14, 15, 3)]
        self.assertEqual(seconds_to_recover([*history, add(16, 17, 4)], 10, 20), 5)

    def test_never_ends_while_one_key_fails(self) -> None:
        history = [replace(failed(11), key="b"), add(14, 15, 1)]
        self.assertEqual(seconds_to_recover(history, 10, 20), math.inf)


if __name__ == "__main__":
    unittest.main()
