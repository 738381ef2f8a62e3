import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import croupier


@pytest.fixture
def parquet(tmp_path):
    def parquet(columns, name="t.parquet", **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), path, **options)
        return path

    return parquet


@pytest.fixture
def client(server):
    return croupier.Client(server.address)
