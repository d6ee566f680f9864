"""Definitions, references and imports in Python."""

import tree_sitter_python
from tree_sitter import Language, Node

from graphbench.codegraph.facts import Import
from graphbench.codegraph.walk import Scope, Steps, Walker, line_of, text

# Through these, a name keeps the role of the whole expression: `except (A, B)`, `isinstance(x, A | B)`.
_GROUPS = {"identifier", "attribute", "tuple", "binary_operator", "parenthesized_expression", "as_pattern"}


class PythonWalker(Walker):
    language = Language(tree_sitter_python.language())
    separator = "."
    own_type = "cls"

    def on_function_definition(self, node: Node, scope: Scope) -> Steps:
        inner = self.define(node, text(node.child_by_field_name("name")), "function", scope)
        return self.descend(node, inner, name=None)

    def on_class_definition(self, node: Node, scope: Scope) -> Steps:
        inner = self.define(node, text(node.child_by_field_name("name")), "class", scope)
        return self.descend(node, inner, name=None, superclasses=inner.playing("implement"))

    def on_assignment(self, node: Node, scope: Scope) -> Steps:
        target = node.child_by_field_name("left")
        if target is None or target.type != "identifier":
            return self.descend(node, scope)
        if not scope.in_function:
            self.define(node, text(target), "variable", scope)
        return self.descend(node, scope, left=None)

    def on_type_alias_statement(self, node: Node, scope: Scope) -> Steps:
        self.define(node, text(node.child_by_field_name("left")).partition("[")[0], "type", scope)
        return self.descend(node, scope, left=None)

    def on_parameters(self, node: Node, scope: Scope) -> Steps:
        for parameter in node.named_children:
            yield parameter.child_by_field_name("type"), scope
            yield parameter.child_by_field_name("value"), scope

    on_lambda_parameters = on_parameters

    def on_keyword_argument(self, node: Node, scope: Scope) -> Steps:
        return self.descend(node, scope.playing("use"), name=None)

    def on_type(self, node: Node, scope: Scope) -> Steps:
        return self.descend(node, scope.playing("type"))

    def on_subscript(self, node: Node, scope: Scope) -> Steps:
        # `Base[T]` is a base; `handlers[key]()` calls neither name.
        outer = scope if scope.role in ("type", "implement") else scope.playing("use")
        return self.descend(node, scope.playing("use" if outer.role == "use" else "type"), value=outer)

    def on_call(self, node: Node, scope: Scope) -> Steps:
        function, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        yield _named(function, scope.playing("call"))
        if arguments and text(function) in ("isinstance", "issubclass") and arguments.named_child_count == 2:
            subject, types = arguments.named_children
            yield subject, scope.playing("use")
            yield (types, scope.playing("match" if types.type in _GROUPS else "use"))
        else:
            yield arguments, scope.playing("use")

    def on_decorator(self, node: Node, scope: Scope) -> Steps:
        yield _named(node.named_child(0), scope.playing("call"))

    def on_raise_statement(self, node: Node, scope: Scope) -> Steps:
        for index, child in enumerate(node.named_children):
            # `raise Error` makes an instance; `raise error` does not.
            is_class = index == 0 and text(child).rpartition(".")[2].lstrip("_")[:1].isupper()
            yield _named(child, scope.playing("construct" if is_class else "use"))

    def on_except_clause(self, node: Node, scope: Scope) -> Steps:
        return self.descend(node, scope, value=scope.playing("match"))

    def on_as_pattern(self, node: Node, scope: Scope) -> Steps:
        return self.descend(node, scope, alias=None)

    def on_case_pattern(self, node: Node, scope: Scope) -> Steps:
        return self.descend(node, scope.playing("match"))

    def on_keyword_pattern(self, node: Node, scope: Scope) -> Steps:
        return ((child, scope) for child in node.named_children[1:])

    def on_dotted_name(self, node: Node, scope: Scope) -> None:
        *before, last = node.named_children
        if before:
            self.refer(before[-1], scope.playing("use"))
        self.refer(last, scope, f"{text(before[-1])}." if before else "")

    def on_identifier(self, node: Node, scope: Scope) -> None:
        self.refer(node, scope)

    def on_attribute(self, node: Node, scope: Scope) -> Steps:
        receiver = node.child_by_field_name("object")
        self.refer(node.child_by_field_name("attribute"), scope, f"{_last_name(receiver)}.")
        yield receiver, scope.playing("use")

    def on_import_statement(self, node: Node, scope: Scope) -> None:
        source = "".join(text(node.child_by_field_name("module_name")).split())
        dots = source[: len(source) - len(source.lstrip("."))]
        base = tuple(part for part in (dots, *source.split(".")) if part)
        if any(child.type == "wildcard_import" for child in node.named_children):
            self.file.imports.append(Import(line_of(node), (*base, "*")))
        for item in node.children_by_field_name("name"):
            names = (item.child_by_field_name("name") or item).named_children
            if names:
                alias = text(item.child_by_field_name("alias"))
                self.file.imports.append(Import(line_of(node), (*base, *map(text, names)), alias))
                self.refer(names[-1], scope.playing("import"))

    on_import_from_statement = on_import_statement


def _named(node: Node | None, scope: Scope) -> tuple[Node | None, Scope]:
    """Only a name, plain or dotted, takes the role; the names within any other expression are uses."""
    return node, scope if node and node.type in ("identifier", "attribute") else scope.playing("use")


def _last_name(receiver: Node | None) -> str:
    if receiver and receiver.type == "call":
        function = receiver.child_by_field_name("function")
        name = text(function) if function and function.type == "identifier" else ""
        return name if name[:1].isupper() or name == "super" else "?"
    if receiver and receiver.type == "attribute":
        return text(receiver.child_by_field_name("attribute"))
    return text(receiver) if receiver and receiver.type == "identifier" else "?"
