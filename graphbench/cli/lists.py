"""Options that take several words."""

import os
import re

import click


class TakesLists(click.Command):
    """Reads `--arms a b` as `--arms a --arms b`. A folder's path, or a word like `graph/v3`, is the round."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        lists = [one.opts[0] for one in self.params if (one.metavar or "").endswith("...")]
        spelled: list[str] = []
        option = None
        for word in args:
            if word.startswith("-") or (
                "/" in word and (os.path.isdir(word) or re.search(r"/[vV]\d+/?$", word))
            ):
                option = word if word in lists else None
            elif option and spelled[-1] != option:
                spelled.append(option)
            spelled.append(word)
        return super().parse_args(ctx, spelled)


def names(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",")]
