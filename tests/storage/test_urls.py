"""Web addresses as keys."""

import pickle

from prep.urls import Url


def test_addresses_that_differ_only_by_query_hash_apart():
    addresses = [Url(f"http://a.test/get?id={number}") for number in range(100)]
    assert len(set(map(hash, addresses))) == 100
    assert set(pickle.loads(pickle.dumps(addresses))) == set(addresses)


def test_an_address_equals_a_plain_string_only_if_it_has_no_query():
    plain = "http://a.test/get"
    for same in (plain, "http://user:word@a.test/get", f"{plain}#part?1"):
        assert Url(same) in {plain}
    assert Url(f"{plain}?id=1") != plain
