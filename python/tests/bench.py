"""Compares the rate of held IDs with that of uuid.uuid4(), in one thread, against a real node."""

import statistics
import timeit
import uuid

from real_node import running_node

import idmint

CALLS = 200_000
ROUNDS = 9


def main():
    with running_node() as node, idmint.Client([node.url]) as ids:

        def rate(statement):
            return CALLS / timeit.timeit(statement, globals={"ids": ids, "uuid": uuid}, number=CALLS)

        rate("ids.next('demo')")  # so that the client has measured the demand
        rounds = [(rate("ids.next('demo')"), rate("uuid.uuid4()")) for _ in range(ROUNDS)]
    ratios = [ours / theirs for ours, theirs in rounds]
    print(f"Client.next  {statistics.median(ours for ours, _ in rounds):12,.0f} a second")
    print(f"uuid.uuid4   {statistics.median(theirs for _, theirs in rounds):12,.0f} a second")
    print(
        f"ratio {statistics.median(ratios):.2f}: the median of {ROUNDS} rounds, {min(ratios):.2f} to {max(ratios):.2f}"
    )


if __name__ == "__main__":
    main()
