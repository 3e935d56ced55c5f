"""Ways to join two Dask frames on the column k, each of which moves rows between partitions."""

GRAPHS = {
    "merge": lambda rows, lookup: rows.merge(lookup, on="k", broadcast=False),
    "broadcast": lambda rows, lookup: rows.merge(lookup, on="k", broadcast=True),
    "shuffle": lambda rows, lookup: in_place(rows, lookup).shuffle("k"),
    "sort": lambda rows, lookup: in_place(rows, lookup).sort_values("k"),
    "index": lambda rows, lookup: in_place(rows, lookup).set_index("k"),
}


def in_place(rows, lookup):
    """The join that moves no row."""
    return rows.merge(lookup.compute(scheduler="sync"), on="k")
