"""What a tokenizer loses of the text, and when that is too much for a build.

It loses text as <unk>, and the indentation of source code. A group is a source or a language. A
subgroup is what else is known to differ within one: a file or subfolder at the top of a folder, a
source within an export, or an identified language.
"""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from prep import display
from prep.counts import Counts
from prep.errors import UsageError
from prep.options.values import Unchosen

IN_A_SAMPLE = "In a sample of the input, "

# Some text matters if it has both the bytes and the share of all text of one of these pairs. Less
# is a stray file or label, which is no reason to refuse a build.
_SIZES_THAT_MATTER = ((1_000_000, 0.0), (10_000, 0.001), (1_000, 0.02))
_SHARE_THAT_MATTERS = 0.02  # Of many tiny groups together, or of the tokens that weights give.
NOTABLE_UNKNOWN_SHARE = 0.01

# A unit of work keeps this many of its groups apart, where a job has too many to report.
_MAX_LARGE_GROUPS, _MAX_LOSSY_GROUPS = 4, 16
_POOL = "\0"  # Starts the name under which it adds up other groups that lose the same share.
_POOLS = 50


class Loss(NamedTuple):
    """The `share` of some text's bytes that become <unk>. `what` names that text."""

    share: float
    what: str


def matters(size: int, total_size: float) -> bool:
    """Whether `size` bytes of a job's text are more than a stray file or label."""
    return any(size >= least and size >= share * total_size for least, share in _SIZES_THAT_MATTER)


def total_share(counts: Counts) -> float:
    """Returns the share of all the text's bytes that become <unk>."""
    return counts.unknown_bytes.total() / max(counts.group_bytes.total(), 1)


def by_group(counts: Counts) -> list[Loss]:
    """Returns the loss of each group that loses anything, worst first."""
    losses = (
        Loss(lost / max(counts.group_bytes[group], 1), group)
        for group, lost in counts.unknown_bytes.items()
        if lost
    )
    return sorted(losses, key=lambda loss: (-loss.share, loss.what))


def losses_to_check(counts: Counts) -> Iterator[Loss]:
    """Yields the losses that `max_unknown` limits: of all text, and of each group that matters.

    Groups that are too small to matter alone count together, by the least that any of them loses.
    """
    yield Loss(total_share(counts), "the text")
    total, tokens = counts.group_bytes.total(), counts.group_tokens.total()
    small_sizes = []
    for share, group in by_group(counts) if len(counts.group_bytes) > 1 else ():
        size, is_pool = counts.group_bytes[group], group.startswith(_POOL)
        is_weighted_up = counts.group_tokens[group] > _SHARE_THAT_MATTERS * tokens
        if not is_pool and (matters(size, total) or (is_weighted_up and matters(size, 0))):
            yield Loss(share, group or "the text")
        else:
            small_sizes.append((share, size))
    together = 0
    for share, size in small_sizes:
        together += size
        if together >= _SHARE_THAT_MATTERS * total and matters(together, total):
            yield Loss(share, "many small sources")
            return


def unknown_error(losses: list[Loss], max_unknown: float, where: str = "") -> UsageError:
    """Returns the error that names the losses that are over `max_unknown`."""
    over = [
        f"{share:.0%} of the bytes of {display.printable(what)}"
        for share, what in sorted(losses, reverse=True)
        if share > max_unknown
    ]
    return UsageError(
        f"{where}{display.listed(over)} become <unk> and are lost, and max_unknown allows "
        f"{max_unknown * 100:g}% for each source and language. Leave --tokenizer out to train one "
        "that spells all text, or compare others with `prep stats`. To accept the loss, raise "
        "--max_unknown."
    )


def accepts_flattened_code(max_unknown: float, substitute_newline: str | None) -> bool:
    """Whether the user asked for code on one line, as prose is, or accepted every loss."""
    is_chosen = not isinstance(substitute_newline, Unchosen)
    return max_unknown == 1 or (substitute_newline == " " and is_chosen)


def flattened_code_error(size: int, where: str = "") -> UsageError:
    """Returns the error for `size` bytes of source code that would lose their indentation."""
    return UsageError(
        f"{where}{display.size(size)} of source code would lose its indentation, because the "
        "tokenizer does not keep tabs or runs of spaces. Leave --tokenizer out, or run `prep "
        "vocab` again, to train one that does; a byte-level BPE such as RoBERTa's does too. To "
        "accept the loss and read code as prose, set --substitute_newline ' '."
    )


def require_indentation(
    counts: Counts, max_unknown: float, substitute_newline: str | None, where: str = ""
) -> None:
    """Raises `UsageError` if more than a stray file of code is flattened, unless accepted."""
    size, total = counts.flattened_code_bytes, counts.group_bytes.total()
    is_notable = matters(size, total) or 2 * size > total
    if is_notable and not accepts_flattened_code(max_unknown, substitute_newline):
        raise flattened_code_error(size, where)


def require_acceptable(
    counts: Counts, max_unknown: float, substitute_newline: str | None, where: str = ""
) -> None:
    """Raises `UsageError` if the tokenizer loses more than these options allow."""
    require_indentation(counts, max_unknown, substitute_newline, where)
    for grouped in (counts, _by_subgroup(counts)):
        losses = list(losses_to_check(grouped))
        if max(losses).share > max_unknown:
            raise unknown_error(losses, max_unknown, where)


def _by_subgroup(counts: Counts) -> Counts:
    """Returns the counts with the subgroups in place of the groups."""
    return dataclasses.replace(
        counts, group_bytes=counts.subgroup_bytes, unknown_bytes=counts.subgroup_unknown_bytes
    )


def with_subgroups_settled(counts: Counts) -> Counts:
    """Returns a unit's counts with its votes on code tallied, and its small subgroups pooled."""
    code_bytes = sum(counts.subgroup_bytes[subgroup] for subgroup in +counts.code_votes)
    pooled = with_small_groups_pooled(_by_subgroup(counts))
    return dataclasses.replace(
        counts,
        flattened_code_bytes=counts.flattened_code_bytes + code_bytes,
        code_votes=Counter(),
        subgroup_bytes=pooled.group_bytes,
        subgroup_unknown_bytes=pooled.unknown_bytes,
    )


def without_subgroups(counts: Counts) -> Counts:
    return dataclasses.replace(counts, subgroup_bytes=Counter(), subgroup_unknown_bytes=Counter())


def notable(counts: Counts) -> list[Loss]:
    """Returns the losses of the groups that are worth a warning, worst first."""
    return [loss for loss in by_group(counts) if loss.share > NOTABLE_UNKNOWN_SHARE]


def with_small_groups_pooled(counts: Counts) -> Counts:
    """Returns a unit's counts with a bounded number of groups, so that millions can be added up.

    The largest and the lossiest groups stay apart. The others are pooled by the share they lose.
    """
    kept = {group for group, _ in counts.group_bytes.most_common(_MAX_LARGE_GROUPS)}
    lossy = Counter({group: counts.unknown_bytes[group] for _, group in notable(counts)})
    kept.update(group for group, _ in lossy.most_common(_MAX_LOSSY_GROUPS))
    sizes, unknown = Counter[str](), Counter[str]()
    for group, size in counts.group_bytes.items():
        lost = counts.unknown_bytes[group]
        name = group if group in kept else f"{_POOL}{_POOLS * lost // max(size, 1)}"
        sizes[name] += size
        unknown[name] += lost
    return dataclasses.replace(counts, group_bytes=sizes, unknown_bytes=+unknown)


def as_one_group(counts: Counts) -> Counts:
    """Returns the counts with all groups' bytes under '', for a manifest that reports no groups."""
    return dataclasses.replace(
        counts,
        group_bytes=Counter({"": counts.group_bytes.total()}),
        unknown_bytes=+Counter({"": counts.unknown_bytes.total()}),
    )
