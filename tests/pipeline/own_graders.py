"""A user's own graders, as plain functions."""

import math
import os

asked = []


def overlap(rows):
    """The share of the reference's words that the answer holds."""
    asked.extend(row["answer"] for row in rows)
    pairs = [(set(row["answer"].lower().split()), set(" ".join(row["references"]).lower().split())) for row in rows]
    return [0.02 + 0.96 * len(said & wanted) / len(wanted) for said, wanted in pairs]


def length(rows):
    return [min(len(row["answer"]) / 100, 0.99) for row in rows]


def broken(rows):
    asked.append(len(rows))
    raise ConnectionRefusedError("the model's server is down")


def undecided_on_water(rows):
    return [math.nan if "water" in row["answer"] else 0.9 for row in rows]


def broken_on_the_third(rows):
    if any(row["question_id"] == "q3" for row in rows):
        raise ValueError("no such question")
    return [0.9] * len(rows)


def down_on_request(rows):
    return broken(rows) if "SERVER_IS_DOWN" in os.environ else length(rows)
