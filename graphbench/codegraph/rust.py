"""Definitions, references and imports in Rust."""

import tree_sitter_rust
from tree_sitter import Language, Node

from graphbench.codegraph.facts import Import, Role
from graphbench.codegraph.walk import Scope, Steps, Walker, line_of, text

_KINDS = {
    "function_item": "function",
    "function_signature_item": "function",
    "struct_item": "struct",
    "union_item": "struct",
    "enum_item": "enum",
    "enum_variant": "variant",
    "trait_item": "trait",
    "type_item": "type",
    "associated_type": "type",
    "const_item": "constant",
    "static_item": "constant",
}
_MATCHING_MACROS = ("matches", "assert_matches", "debug_assert_matches")


class RustWalker(Walker):
    language = Language(tree_sitter_rust.language())
    separator = "::"
    own_type = "Self"

    def _on_item(self, node: Node, scope: Scope) -> Steps:
        inner = self.define(node, text(node.child_by_field_name("name")), _KINDS[node.type], scope)
        return self.descend(node, scope if node.type == "enum_variant" else inner, name=None)

    on_function_item = on_function_signature_item = on_struct_item = on_union_item = _on_item
    on_enum_item = on_enum_variant = on_trait_item = on_type_item = on_associated_type = _on_item
    on_const_item = on_static_item = _on_item

    def on_macro_definition(self, node: Node, scope: Scope) -> Steps:
        inner = self.define(node, text(node.child_by_field_name("name")), "macro", scope)
        return ((rule.child_by_field_name("right"), inner) for rule in node.named_children)

    def on_mod_item(self, node: Node, scope: Scope) -> Steps:
        self.define(node, text(node.child_by_field_name("name")), "module", scope)
        yield node.child_by_field_name("body"), scope._replace(inline_modules=scope.inline_modules + 1)

    def on_impl_item(self, node: Node, scope: Scope) -> Steps:
        implementor = node.child_by_field_name("type")
        name = _last_name(implementor)
        # Slices and tuples have no name but their spelling.
        inner = self.enter("".join(text(implementor).lstrip("&").split()) if name == "?" else name, scope)
        is_negative = any(child.type == "!" for child in node.children)
        return self.descend(node, inner, trait=inner.playing("type" if is_negative else "implement"))

    def on_attribute_item(self, node: Node, scope: Scope) -> None:
        """Attributes look like calls and are not."""

    on_inner_attribute_item = on_lifetime = on_label = on_attribute_item

    def on_identifier(self, node: Node, scope: Scope) -> None:
        # In a pattern, a lower-case name is a new variable.
        if scope.role != "match" or text(node)[:1].isupper():
            self.refer(node, scope)

    def on_type_identifier(self, node: Node, scope: Scope) -> None:
        self.refer(node, _typed(scope))

    def on_type_arguments(self, node: Node, scope: Scope) -> Steps:
        return self.descend(node, scope.playing("type"))

    def on_scoped_identifier(self, node: Node, scope: Scope) -> Steps:
        path = node.child_by_field_name("path")
        self.refer(node.child_by_field_name("name"), scope, f"{_last_name(path)}::")
        yield path, scope.playing("use")

    def on_scoped_type_identifier(self, node: Node, scope: Scope) -> Steps:
        return self.on_scoped_identifier(node, _typed(scope))

    def on_field_expression(self, node: Node, scope: Scope) -> Steps:
        receiver = node.child_by_field_name("value")
        self.refer(node.child_by_field_name("field"), scope, f"{_last_name(receiver)}.")
        yield receiver, scope.playing("use")

    def on_call_expression(self, node: Node, scope: Scope) -> Steps:
        function = node.child_by_field_name("function")
        names = ("identifier", "scoped_identifier", "field_expression", "generic_function")
        role: Role = "call" if function and function.type in names else "use"
        return self.descend(node, scope.playing("use"), function=scope.playing(role))

    def on_struct_expression(self, node: Node, scope: Scope) -> Steps:
        return self.descend(node, scope.playing("use"), name=scope.playing("construct"))

    def on_let_declaration(self, node: Node, scope: Scope) -> Steps:
        return self.descend(node, scope, pattern=scope.playing("match"))

    on_let_condition = on_for_expression = on_parameter = on_match_arm = on_let_declaration

    def on_closure_parameters(self, node: Node, scope: Scope) -> Steps:
        return (
            (child, scope.playing("use" if child.type == "parameter" else "match"))
            for child in node.named_children
        )

    def on_match_pattern(self, node: Node, scope: Scope) -> Steps:
        return self.descend(node, scope, condition=scope.playing("use"))

    def on_macro_invocation(self, node: Node, scope: Scope) -> Steps:
        yield node.child_by_field_name("macro"), scope.playing("call")
        yield node.named_children[-1], scope.playing("use")

    def on_token_tree(self, node: Node, scope: Scope) -> Steps:
        """A macro's arguments are not parsed, so each name is judged by the tokens around it."""
        tokens = node.children
        words = ["", "", *(_spelling(token) for token in tokens), "", ""]
        bang = node.prev_sibling
        awaits_pattern = bang is not None and _last_name(bang.prev_sibling) in _MATCHING_MACROS
        for index, token in enumerate(tokens):
            qualifier, before, word, after, then = words[index : index + 5]
            if word == "," and awaits_pattern:
                scope, awaits_pattern = scope.playing("match"), False
            elif word == "if":
                scope = scope.playing("use")
            elif token.type in ("token_tree", "token_repetition"):
                yield token, scope
            elif token.type == "identifier" and before != "fn":
                prefix = (qualifier if qualifier.isidentifier() else "?") + before
                role = _token_role(word, after, then, scope.role)
                self.refer(token, scope.playing(role), prefix if before in (".", "::") else "")

    on_token_repetition = on_token_tree

    def on_use_declaration(self, node: Node, scope: Scope) -> None:
        stack: list[tuple[Node | None, tuple[str, ...]]] = [(node.child_by_field_name("argument"), ())]
        while stack:
            item, base = stack.pop()
            if item is None or item.is_extra:
                continue
            path = item.child_by_field_name("path")
            if item.type == "use_list":
                stack.extend((child, base) for child in reversed(item.named_children))
            elif item.type == "scoped_use_list":
                stack.append((item.child_by_field_name("list"), base + _segments(path)))
            else:
                named = path if item.type == "use_as_clause" else item
                parts = base if base and text(named) == "self" else base + _segments(named)
                alias = text(item.child_by_field_name("alias"))
                if parts:
                    self.file.imports.append(Import(line_of(node), _from_file(parts, scope), alias))
                if named and item.type != "use_wildcard":
                    self.refer(named.child_by_field_name("name") or named, scope.playing("import"))


def _typed(scope: Scope) -> Scope:
    return scope.playing("type") if scope.role == "use" else scope


def _spelling(token: Node) -> str:
    return token.children[0].type if token.type == "token_tree" else text(token)


def _token_role(word: str, after: str, then: str, around: Role) -> Role:
    is_type = word[:1].isupper()
    if after == "::" and then != "<":
        return "use"
    if around == "match":
        return "match" if is_type else "use"
    if after == "(" or (after == "::" and not is_type) or (after == "!" and then in ("(", "[", "{")):
        return "call"
    return "construct" if after == "{" and is_type and not word.isupper() else "use"


def _segments(path: Node | None) -> tuple[str, ...]:
    return tuple(part for part in "".join(text(path).split()).split("::") if part)


def _from_file(parts: tuple[str, ...], scope: Scope) -> tuple[str, ...]:
    """The path as seen from the top of the file: inside `mod tests { }`, `super` is the file itself."""
    climbed = 0
    while climbed < min(scope.inline_modules, len(parts)) and parts[climbed] == "super":
        climbed += 1
    return ("self", *parts[climbed:]) if climbed else parts


def _last_name(node: Node | None) -> str:
    """The name that ends a path, a type or a chain of fields; `?` for any other expression."""
    while node and node.named_child_count:
        if node.type in ("generic_type", "reference_type", "pointer_type"):
            node = node.child_by_field_name("type")
        else:
            node = node.child_by_field_name("field" if node.type == "field_expression" else "name")
    return text(node) if text(node).isidentifier() else "?"
