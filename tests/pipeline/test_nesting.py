import numpy as np
import pyarrow as pa

from asag.pipeline.nesting import nested, unnested

TOKENS = pa.table(
    {
        "answer_id": ["a", "b", None],
        "input": pa.array([[1, 2], [], None], pa.list_(pa.int32())),
        "queries": pa.array([3, None, 4], pa.int32()),
        "outputs": pa.FixedSizeListArray.from_arrays(np.arange(6.0), 2),
        "words": [[{"text": "hot", "score": None}], [], [{"text": "", "score": 0.5}]],
    },
    metadata={"kind": "tokens"},
)


def test_tables_come_back_whole_from_rows_that_were_joined_cut_and_converted():
    tables = [TOKENS, TOKENS[1:], TOKENS[:0], pa.concat_tables([TOKENS[2:], TOKENS])]
    rows = pa.concat_tables(nested({"it": table}, number=place) for place, table in enumerate(tables))
    for handed in (rows.combine_chunks()[1:], {name: rows[name][1:].to_numpy() for name in rows.column_names}):
        found = list(unnested(handed))
        assert [row["number"] for row in found] == [1, 2, 3]
        assert all(row["it"].equals(tables[row["number"]], check_metadata=True) for row in found)


def test_tokens_are_not_copied():
    (row,) = unnested(nested({"it": TOKENS}))
    before, after = (table["input"].chunk(0).values.buffers()[1] for table in (TOKENS, row["it"]))
    assert before.address == after.address
