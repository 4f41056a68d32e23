"""Generates valid queries, with their variables, from a schema and a seed."""

import itertools
import json
import random

import graphql


def _literal(value, type_):
    type_ = graphql.get_nullable_type(type_)
    if isinstance(value, list):
        return f"[{', '.join(_literal(item, type_.of_type) for item in value)}]"
    if isinstance(value, dict):
        fields = getattr(type_, "fields", None)
        parts = (
            f"{k}: {_literal(v, fields[k].type if fields else type_)}" for k, v in value.items()
        )
        return f"{{{', '.join(parts)}}}"
    return value if value and graphql.is_enum_type(type_) else json.dumps(value)


class QueryMaker:
    """`samples` maps an argument's name to values for it, good and bad."""

    def __init__(self, schema, samples, seed):
        self.schema = schema
        self.samples = samples
        self.random = random.Random(seed)
        self.numbers = itertools.count()
        self.declarations, self.fragments, self.variables = [], [], {}

    def make(self):
        body = self._selection(self.schema.query_type, 5)
        head = f"query({', '.join(self.declarations)})" if self.declarations else ""
        return "\n".join([head + body, *self.fragments]), self.variables

    def _chance(self, probability):
        return self.random.random() < probability

    def _selection(self, type_, depth):
        parts = [self._part(type_, depth) for _ in range(self.random.randint(1, 4))]
        return f"{{ {' '.join(parts)} }}"

    def _part(self, type_, depth):
        is_abstract = graphql.is_abstract_type(type_)
        if self._chance(0.08):
            return "__typename" + self._condition()
        if graphql.is_union_type(type_) or (
            depth > 0 and self._chance(0.6 if is_abstract else 0.12)
        ):
            options = (
                self.schema.get_possible_types(type_) if is_abstract else [type_, *type_.interfaces]
            )
            on = self.random.choice(list(options))
            inner = self._selection(on, depth - (not is_abstract))
            if self._chance(0.5):
                return f"... on {on.name}{self._condition()} {inner}"
            name = f"F{next(self.numbers)}"
            self.fragments.append(f"fragment {name} on {on.name} {inner}")
            return f"...{name}{self._condition()}"
        return self._field(type_, depth)

    def _field(self, type_, depth):
        def is_leaf(field):
            return graphql.is_leaf_type(graphql.get_named_type(field.type))

        wants_leaf = depth <= 0 or self._chance(0.5)
        fields = [item for item in type_.fields.items() if item[0] != "_service"]
        fitting = [item for item in fields if is_leaf(item[1]) == wants_leaf]
        if not fitting and depth <= 0:
            return "__typename"
        name, field = self.random.choice(fitting or fields)
        arguments = [
            f"{argument}: {self._value(argument, declared)}"
            for argument, declared in field.args.items()
            if graphql.is_required_argument(declared) or self._chance(0.2)
        ]
        # Without an alias it may repeat, which the executors must merge alike.
        may_repeat = not field.args and name not in ("release", "package") and self._chance(0.7)
        text = name if may_repeat else f"a{next(self.numbers)}: {name}"
        text += f"({', '.join(arguments)})" if arguments else ""
        named = graphql.get_named_type(field.type)
        return (
            text + self._condition() + ("" if is_leaf(field) else self._selection(named, depth - 1))
        )

    def _value(self, name, argument):
        named = graphql.get_named_type(argument.type)
        options = list(named.values) if graphql.is_enum_type(named) else self.samples.get(name)
        value = self.random.choice([True, False] if named.name == "Boolean" else options)
        is_required = graphql.is_required_argument(argument)
        if self._chance(0.5):
            if isinstance(value, list) and value and self._chance(0.3):
                item_type = graphql.get_nullable_type(argument.type).of_type
                return f"[{', '.join(self._variable(item_type, item) for item in value)}]"
            return _literal(value, argument.type)
        if is_required:
            return self._variable(argument.type, value)
        return self._variable(graphql.get_nullable_type(argument.type), value, is_optional=True)

    def _variable(self, type_, value, is_optional=False):
        name = f"v{next(self.numbers)}"
        has_default = self._chance(0.2)
        self.declarations.append(
            f"${name}: {type_}" + (f" = {_literal(value, type_)}" * has_default)
        )
        if is_optional and self._chance(0.1):
            self.variables[name] = None
        elif not (has_default or is_optional) or self._chance(0.7):
            self.variables[name] = value
        return f"${name}"

    def _condition(self):
        if not self._chance(0.12):
            return ""
        value = self._chance(0.5)
        type_ = graphql.GraphQLNonNull(graphql.GraphQLBoolean)
        given = self._variable(type_, value) if self._chance(0.7) else json.dumps(value)
        return f" @{self.random.choice(['skip', 'include'])}(if: {given})"


class DeferringQueryMaker(QueryMaker):
    """Its queries defer many fields, some of them twice or beside the same field not deferred."""

    def _part(self, type_, depth):
        part = super()._part(type_, depth)
        if not self._chance(0.3):
            return part
        again = self.random.choice(["", "", part, f"... @defer {{ {part} }}"])
        return f"... @defer {{ {part} {super()._part(type_, min(depth, 1))} }} {again}"
