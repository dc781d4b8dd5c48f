"""Parquet streamed through s3fs from a store that answers late."""

import pytest
from frameworks_support import cases_of
from s3_support import DELAY_S, trace_s3_job

pytestmark = [pytest.mark.conda, pytest.mark.slow]


def test_remote_reads_are_network_time_with_their_peer(tmp_path, quiet_machine):
    traced, delayed = trace_s3_job(tmp_path)
    cases = cases_of(traced, quiet_machine)

    finding = cases["streamed"].check("network")
    assert f"127.0.0.1:{delayed}" in finding["evidence"]
    assert "on the CPU" in finding["evidence"] and "fsspec" in finding["evidence"]
    assert cases["streamed"].loader["workers"][0]["states"]["network"] >= 0.8 * 8 * DELAY_S  # a request or more a file

    finding = cases["streamed, no workers"].check("no_workers")
    assert f"127.0.0.1:{delayed}" in finding["evidence"] and "fsspec" in finding["evidence"]

    assert "local disk" in finding["advice"]
    assert cases["copied"].loader["batches"] == 8
    assert cases["copied"].seconds("network") == 0
