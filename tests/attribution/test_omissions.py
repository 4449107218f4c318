import pyarrow as pa

import asag


def holds_last_word_of_reference(rows):
    return [0.95 if row["references"][0].rstrip(".,").split()[-1] in row["answer"] else 0.05 for row in rows]


def test_names_the_unsupported_clause_of_the_nearest_reference():
    references = ["The lamp needs a new fuse.", "The bulb stays dark because the circuit has a gap."]
    answers = asag.read_answers(
        pa.table(
            {
                "answer": ["there is a gap", "a gap makes it dark", "x"],
                "references": [references, references, []],
                "question": ["Why?"] * 3,
            }
        )
    )
    partial, whole, unreferenced = asag.find_omissions(
        asag.load_grader(holds_last_word_of_reference), answers
    ).to_pylist()
    assert [partial["parts"][index]["text"] for index in partial["missing"]] == ["The bulb stays dark"]
    assert partial["reference"] == 1
    assert all(references[1][part["start"] : part["end"]] == part["text"] for part in partial["parts"])
    assert whole["missing"] == []
    assert unreferenced["missing"] is None


def test_a_grader_that_reads_no_references_claims_nothing(tiny_model, course):
    omissions = asag.find_omissions(asag.load_grader(tiny_model(), inputs="question"), course.slice(0, 3))
    assert omissions["missing"].null_count == 3
