"""The command line. Options come from the fields of `Config`."""

import argparse
import dataclasses
from typing import Any, NoReturn

from prep.config import Config
from prep.errors import UsageError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def _flags(*names: str | None) -> list[str]:
    spellings = (s for name in filter(None, names) for s in (name, name.replace("_", "-")))
    return [f"--{spelling}" for spelling in dict.fromkeys(spellings)]


def _add(parser: argparse.ArgumentParser, *names: str | None, **details: Any) -> None:
    """Help shows one spelling; the others work too."""
    first, *others = _flags(*names)
    action = parser.add_argument(first, **details)
    if others:
        hidden = {"dest": action.dest, "help": argparse.SUPPRESS, "default": argparse.SUPPRESS}
        parser.add_argument(*others, **{**details, **hidden})


def _add_config(parser: argparse.ArgumentParser, command: str) -> None:
    inputs, *options = dataclasses.fields(Config)
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help=inputs.metadata["help"])
    parser.add_argument(
        "--config",
        metavar="FILE",
        help="A YAML file, or a shipped config's name. Flags override it",
    )
    for field in options:
        if command not in field.metadata["commands"]:
            continue
        text, alias = field.metadata["help"], field.metadata["alias"]
        if field.default and "Default" not in text:
            text += f". Default: {field.default}"
        details: dict[str, Any] = {"metavar": "X"}
        if field.default is False:
            details = {"action": "store_true"}
        elif field.name == "tokenizer":
            details["action"] = "append"
        text += f". Also --{alias}" if alias else ""
        _add(parser, field.name, alias, help=text, default=argparse.SUPPRESS, **details)


def _commands() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = _Parser(prog="prep", description="Pretraining data for BigBird and its kin.")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, text: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=text, description=text, allow_abbrev=False)

    build = command("build", "Turn text into TFRecords. Run it again to resume.")
    _add_config(build, "build")

    inspect = command("inspect", "Show a dataset's summary and some of its records.")
    inspect.add_argument("folder", metavar="DIR")
    inspect.add_argument("--split", help="Default: train")
    inspect.add_argument("-n", type=int, default=3, help="Records to show. Default: 3")

    verify = command("verify", "Check every record, count and checksum of a dataset.")
    verify.add_argument("folder", metavar="DIR")

    stats = command("stats", "Measure tokens per byte, by language and tokenizer.")
    _add_config(stats, "stats")
    for name, text in {
        "json": "Write the figures as JSON",
        "csv": "Write the figures as CSV",
        "html": "Write a page with charts",
        "per_document": "Write each document's counts as CSV",
    }.items():
        _add(stats, name, metavar="FILE", help=text)

    vocab = command("vocab", "Train a SentencePiece vocabulary with BigBird's ids.")
    _add_config(vocab, "vocab")

    publish = command("publish", "Copy a dataset to a bucket, or to the Hub as Parquet.")
    publish.add_argument("folder", metavar="DIR")
    publish.add_argument("target", metavar="gs://BUCKET/PATH | hf://datasets/ORG/NAME")
    publish.add_argument("--public", action="store_true", help="Make a new Hub repository public")
    publish.add_argument("--overwrite", action="store_true", help="Replace another dataset there")
    return parser, dict(commands.choices)


def parse(arguments: list[str]) -> argparse.Namespace:
    parser, commands = _commands()
    if not arguments or arguments[0] not in commands:
        return parser.parse_args(arguments)
    name, *rest = arguments
    if "--beam_options" in rest[:-1] or "--beam-options" in rest[:-1]:
        # Its value looks like a flag of ours.
        at = next(i for i, flag in enumerate(rest) if flag.replace("-", "_") == "__beam_options")
        rest[at : at + 2] = ["=".join(rest[at : at + 2])]
    parsed, unknown = commands[name].parse_known_intermixed_args(rest)
    if unknown:
        import difflib

        known = [flag for action in commands[name]._actions for flag in action.option_strings]
        nearest = difflib.get_close_matches(unknown[0].partition("=")[0], known, n=1)
        hint = f" (did you mean {nearest[0]}?)" if nearest else ""
        commands[name].error(f"Unknown argument {unknown[0]}{hint}")
    parsed.command = name
    return parsed


def config_of(arguments: argparse.Namespace) -> Config:
    names = {field.name for field in dataclasses.fields(Config)}
    given = {
        name: value for name, value in vars(arguments).items() if name in names and value != []
    }
    if arguments.config is None:
        return Config(**given)
    from prep.cli import config_file

    return config_file.read(arguments.config, given)
