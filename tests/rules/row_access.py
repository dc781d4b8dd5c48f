import numpy as np
from harness import case, job, near_miss


def columns(rows):
    return {f"c{number}": np.random.default_rng(number).random(rows) + 1.7e9 for number in range(12)}


@case("column.to_numpy()", imports=["pandas"])
def pandas_loc(fixed):
    import pandas

    table = pandas.DataFrame(columns(3840))
    first, second = table["c1"].to_numpy(), table["c2"].to_numpy()

    def get(index):
        return np.array([first[index], second[index]]) if fixed else table.loc[index, ["c1", "c2"]].to_numpy()

    return job(get, len(table), batch_size=128)


@case(".groupby(column).indices", imports=["pandas"])
def pandas_search(fixed):
    import pandas

    table = pandas.DataFrame({"name": [f"image{row // 4}" for row in range(200000)], "x": range(200000)}, dtype=object)
    rows = table.groupby("name").indices

    def get(index):
        found = table.iloc[rows[f"image{index}"]] if fixed else table[table["name"] == f"image{index}"]
        return found["x"].to_numpy(int)

    return job(get)


@case("column.to_numpy()")
def polars_cells(fixed):
    import polars

    table = polars.DataFrame(columns(15360))
    arrays = [table[name].to_numpy() for name in table.columns]

    def get(index):
        return np.array([array[index] for array in arrays] if fixed else [table[index, name] for name in table.columns])

    return job(get, len(table), batch_size=512, num_workers=0)


@case('.with_format("arrow")[:][name].to_numpy()', imports=["datasets"])
def datasets_rows(fixed):
    import datasets

    table = datasets.Dataset.from_dict(columns(6000)).shuffle(seed=0)
    arrays = [table.with_format("arrow")[:][name].to_numpy() for name in ("c1", "c2")]

    def get(index):
        return np.array([array[index] for array in arrays] if fixed else [table[index][name] for name in ("c1", "c2")])

    return job(get, len(table), batch_size=200)


@near_miss(env="arrays", imports=["xarray"])
def xarray_is_no_table(_):
    import xarray

    frames = xarray.DataArray(np.ones((4000, 4)))
    return job(lambda index: frames[index].values, 3840, batch_size=128, num_workers=0)
