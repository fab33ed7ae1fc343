import contextlib
import gzip
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prep.steps.pii.personal_data import mask_text

EMAIL, IP = "email@example.com", "192.0.2.1"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ask jo.o'neil+x@mail.a-b.co.uk.", f"Ask {EMAIL}."),
        (
            "<mailto:J\u00f6rg@b\u00fccher.de>, 'a@b.org' ?to=a%40b.org",
            f"<mailto:{EMAIL}>, '{EMAIL}' ?to={EMAIL}",
        ),
        ("\u8bf7\u5199jo@a.cn\u8c22\u8c22", f"\u8bf7\u5199{EMAIL}\u8c22\u8c22"),
        (
            "?ip%3D8.8.8.8, if ip == 8.8.8.8, kernel: 8.8.8.8",
            f"?ip%3D{IP}, if ip == {IP}, kernel: {IP}",
        ),
        ("From 8.8.8.8:53, (93.184.216.34) and 1.1.1.1.", f"From {IP}:53, ({IP}) and {IP}."),
        ("[2606:4700:4700::1111]:443 or 2a00:1450::8a: no", "[2001:db8::1]:443 or 2001:db8::1: no"),
    ],
)
def test_what_is_masked(text, expected):
    assert mask_text(text) == expected == mask_text(expected)


@pytest.mark.parametrize(
    ("form", "address"),
    [
        ("{} Failed password for root", "12.14.11.19"),
        ("{} Verbindung getrennt", "12.14.11.19"),
        ("from {} today", "081.002.069.142"),
        ("ip.addr=={}", "81.2.69.142"),
        ("ip.src=={}", "5.9.8.11"),
        ("tcpdump {0}.443 > {0}.51234: Flags", "81.2.69.142"),
        ("line\\n{0} x\\t{0} \\u003e{0}", "81.2.69.142"),
        ("{}-static.isp.net", "5.9.69.142"),
        ("log_{0}_a.txt ...{0} IP{0} table {0}", "81.2.69.142"),
        ("Zugriff von {} verweigert", "185.220.100.240"),
        ("Zugriff von {} verweigert", "5.135.100.201"),
        ("Der Server {} antwortet", "5.6.7.8"),
        ("http://{0}/ or {0}:8080", "1.2.3.4"),
    ],
)
def test_ip_addresses_as_logs_write_them(form, address):
    assert mask_text(form.format(address)) == form.format(IP)


def test_an_ip_address_in_a_hosts_name():
    assert mask_text("ec2-54-12-13-14.compute.a.com") == "ec2-192-0-2-1.compute.a.com"


@pytest.mark.parametrize(
    ("form", "address"),
    [
        ("Write to {}(Jo Smith) today", "jo.smith@harbour.example"),
        ("{}(Jo Smith)", "jo@harbour.museum"),
        ("{}(privat)", "jo@hafen.de"),
        ("mail {} now", '"jo smith"@harbour.example'),
        ("line\\n{}", "jo@harbour.example"),
        ("{}", "राम@harbour.example"),
        ("लिखें {}।", "राम@डाटामेल.भारत"),
        ("{} x", "محمد@harbour.example"),
        ("{} x", "nguyễn@harbour.vn"),
        ("邮箱: {}。", "张三@例子.中国"),
        ("문의 {}로", "홍길동@harbour.kr"),
        ("{}", "jo@81.2.69.142.isp.net"),
    ],
)
def test_email_addresses_in_any_form_and_script(form, address):
    assert mask_text(form.format(address)) == form.format(EMAIL)


def test_keys_that_become_alike_keep_their_values(build, saved):
    votes = {"a@x.org": 1, "b@y.org": 2, EMAIL: 3, f"{EMAIL} (2)": 4}
    inputs = saved([{"text": "Keys", "votes": votes, "a@x.org": 5, "b@y.org": 6}])
    built = build(inputs, format="documents", file_format="jsonl", tokenizer=None, pii="mask")
    row = json.loads(Path(built.folder, "train.00000-of-00001.jsonl").read_text())
    assert row["votes"] == {f"{EMAIL} (3)": 1, f"{EMAIL} (4)": 2, EMAIL: 3, f"{EMAIL} (2)": 4}
    assert (row[EMAIL], row[f"{EMAIL} (2)"]) == (5, 6)


@pytest.mark.parametrize(
    "text",
    [
        "Version 1.2.3.4, v4.5.6.7, numpy==1.26.4.1, Chrome/120.0.0.0",
        "section 3.2.1.4, 1.3.6.1.4.1",
        "On 12.03.2024 at 10.30.15.123, or 2024:10:30:15",
        "10.0.0.1 192.168.1.5 172.16.3.4 127.0.0.1 169.254.1.1 255.255.255.0 ::1 fe80::1 999.1.1.1",
        "4.2.1.3 Results of x[2048::4] and W@x.transpose(0), at git@github.com:a/b",
        "logo@2x.png, @home, react@18.2.0, a @ b.org",
        'q@k.mm(v), x@self.net(y), {"a":"@b.org"}',
        "Der Umsatz betrug 1.120.150.200 Euro.",
        "El presupuesto asciende a 2.150.100.250 pesos.",
        "R$ 12.123.151.207; Rp 12.123.151.207; 12.123.151.207,50; 12.123.151.207 €",
        "Ukupno 2.150.100.250 pregleda, od 45.100.000.000",
        "Siehe Abschnitt 5.3.2.1 der Norm, und Abschnitt 12.10.2.14 zum Server.",
        "Katso luvusta 5.3.2.1, 第5.3.2.1節, см. 7.12.2.1, viz 1.1.1.1.",
        "10.12.1.3 Ergebnisse\n8.3.1.1. Configuring DNS Servers",
        "Versión 44.2.107.13, версия 44.2.107.13, 版本 44.2.107.13",
        "5.15.90.1-microsoft-standard, a-2.14.35.7-linux.tar.gz, libx.so.1.2.300.4",
        "01.23.45.67.89, 33.1.23.45.66, 12-03-20-24",
    ],
)
def test_what_is_left_alone(text):
    assert mask_text(text) == text


@given(st.lists(st.sampled_from([*"a.@:8- ", "8.8.", "b.org", "2606:", "%40"])).map("".join))
def test_any_address_among_other_text_goes(around):
    result = mask_text(f"{around} jo@a.org 93.184.216.34 {around}")
    assert "jo@" not in result and "93.184" not in result


def test_no_original_is_anywhere_in_the_dataset(build, saved, tmp_path):
    text = "Write to jo@secret.org, or call 93.184.216.34 today."
    rows = [
        {
            "text": body,
            "url": "http://93.184.216.34/?jo@secret.org",
            "by": [{"jo@secret.org": "jo@secret.org"}],
            "n": n,
        }
        for n, body in enumerate([text, text, text, "jo@secret.org"])
    ]
    options = {"where": "n > 0", "min_words": 3, "dedup": "exact", "id_field": "url", "pii": "mask"}
    built = build(saved(rows), format="documents", file_format="jsonl", tokenizer=None, **options)
    contents = [path.read_bytes() for path in Path(built.folder).iterdir()]
    for data in list(contents):
        with contextlib.suppress(gzip.BadGzipFile):
            contents.append(gzip.decompress(data))
    whole = b"".join(contents)
    assert built.manifest.counts.dropped.total() == 3 and EMAIL.encode() in whole
    assert b"secret" not in whole and b"93.184" not in whole


def test_what_a_transform_spells_out_is_masked_too(curate):
    assert curate("Ask jo&#64;a.org.", pii="mask", transform="html:unescape").kept == [
        f"Ask {EMAIL}."
    ]


def test_masking_hides_no_excluded_item(curate, saved):
    item = "Please send the form to jo.bloggs@university.edu or ping 51.15.4.7 today."
    assert curate(saved([item, "Kept."]), pii="mask", exclude=saved([item])).kept == ["Kept."]
