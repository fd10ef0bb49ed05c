import type { Node } from "../parser/tokens.ts";
import { SqlError, fail, unsupported } from "../sql-error.ts";
import { collationNamed } from "../values/collation.ts";
import { converter, fitText } from "../values/convert.ts";
import { BIT, FLOAT, INT, isLegacyLob, isUnicode, sqlType, type Value } from "../values/types.ts";
import { aggregate, isAggregate } from "./aggregates.ts";
import {
  NULL,
  call,
  cast,
  coerce,
  commonCollation,
  commonType,
  comparable,
  constant,
  fromSql,
  isConstant,
  keyOf,
  type Expr,
} from "./expr.ts";
import { callFunction, callMethod } from "./functions.ts";
import { arithmetic, likeMatcher, unary } from "./operators.ts";
import { compileQuery, functionScope } from "./queries.ts";
import { asText } from "./text-functions.ts";
import { resolveColumn, variable, type Scope } from "./scope.ts";

export const sameSyntax = (a: Node, b: Node) =>
  a.kind === b.kind && JSON.stringify(a).toLowerCase() === JSON.stringify(b).toLowerCase();

export function compile(node: Node, scope: Scope): Expr {
  const grouped = node.kind !== "column" && scope.grouping?.groups.some((group) => sameSyntax(group, node));
  const compiler = compilers[node.kind] ?? fail(102, `Incorrect syntax near '${node.kind}'.`, 15);
  return compiler(node, grouped ? { ...scope, grouping: undefined } : scope);
}

export function valueOf(expr: Expr, scope: Scope): Value {
  if (isConstant(expr)) return expr.row!.read(null);
  let value: Value = null;
  scope.session.database.sqlite.run(`SELECT ${expr.sql()}`, (column) => (value = column(0)));
  return value;
}

export const holds = (node: Node, scope: Scope) => valueOf(fromSql(BIT, condition(node, scope)), scope) === 1n;

function numberLiteral({ text }: Node): Expr {
  if (/e/i.test(text)) return constant(FLOAT, Number(text));
  if (text[0] === "$") return cast(numberLiteral({ kind: "number", text: text.slice(1) }), sqlType("money"));
  const [whole, fraction] = text.split(".");
  const value = BigInt(whole + (fraction ?? ""));
  const digits = Math.max(String(value).length, fraction?.length ?? 0);
  if (digits > 38)
    fail(1007, `The number '${text}' is out of the range for numeric representation (maximum precision 38).`, 15);
  if (fraction === undefined && value < 2n ** 31n) return { ...constant(INT, value), digits };
  return constant(sqlType("numeric", [digits, fraction?.length ?? 0]), value);
}

const literalLength = (size: number, limit: number) => (size > limit ? -1 : Math.max(1, size));

function convert(node: Node, scope: Scope): Expr {
  const operand = compile(node.operand, scope);
  const declared = scope.session.database.type(node.type, 30);
  const type =
    declared.collation && operand.type.collation ? { ...declared, collation: operand.type.collation } : declared;
  const style = node.style && Number(valueOf(compile(node.style, scope), scope));
  if (!node.lenient || operand.untyped)
    return { ...cast(operand, type, style), nullable: true, strength: operand.type.collation && operand.strength };
  const strict = converter(operand.type, type, style);
  return call(type, [operand], (value) => {
    try {
      return strict(value);
    } catch (error) {
      if (error instanceof SqlError && error.number !== 59999) return null;
      throw error;
    }
  });
}

function singleColumn(node: Node, scope: Scope) {
  const query = compileQuery(node, scope);
  if (query.columns.length > 1)
    fail(
      116,
      "Only one expression can be specified in the select list when the subquery is not introduced with EXISTS.",
    );
  return query;
}

function nextInSequence(sequence: any): bigint {
  const next = sequence.last === null ? sequence.start : sequence.last + sequence.increment;
  const exhausted = next > sequence.maximum || next < sequence.minimum;
  if (exhausted && !sequence.cycle)
    fail(11728, `The sequence object '${sequence.name}' has reached its minimum or maximum value.`);
  return (sequence.last = !exhausted ? next : sequence.increment > 0n ? sequence.minimum : sequence.maximum);
}

const compilers: Record<string, (node: Node, scope: Scope) => Expr> = {
  null: () => NULL,
  number: numberLiteral,
  nstring: ({ text }, { session }) =>
    constant(session.database.text("nvarchar", literalLength(text.length, 4000)), text),
  string: ({ text }, { session: { database } }) => {
    const stored = fitText(text, database.text("varchar", -1));
    return constant(
      database.text(
        "varchar",
        literalLength(converter(database.text("varchar", -1), sqlType("varbinary", [-1]))(stored)!["length"], 8000),
      ),
      stored,
    );
  },
  hex: ({ text }) => {
    const bytes = Buffer.from((text.length % 2 ? "0" : "") + text.slice(2), "hex");
    return constant(sqlType("varbinary", [literalLength(bytes.length, 8000)]), bytes);
  },
  variable: ({ name }, scope) => {
    const { type, value, expr } = variable(scope, name);
    return expr ?? { ...constant(type, value), nullable: true };
  },
  column: ({ path }, scope) => resolveColumn(scope, path),
  unary: ({ operator, operand }, scope) => unary(operator, compile(operand, scope)),
  binary: ({ operator, left, right }, scope) => arithmetic(operator, compile(left, scope), compile(right, scope)),
  cast: convert,
  collate: (node, scope) => {
    const operand = compile(node.operand, scope);
    if (!operand.type.collation) fail(447, `Expression type ${operand.type.name} is invalid for COLLATE clause.`);
    const collation = /^(database|catalog)_default$/i.test(node.collation)
      ? scope.session.database.collation
      : collationNamed(node.collation);
    return {
      ...(collation === operand.type.collation ? operand : cast(operand, { ...operand.type, collation })),
      strength: 2,
    };
  },
  case: ({ branches, otherwise }, scope) => {
    const results = [...branches.map((branch) => branch.then), otherwise].map((each) => compile(each, scope));
    if (results.every((each) => each.untyped))
      fail(
        8133,
        "At least one of the result expressions in a CASE specification must be an expression other than the NULL constant.",
      );
    const type = commonType(results);
    const tests = branches.map((branch) => condition(branch.when, scope));
    const values = results.map((each) => deferred(coerce(each, type)).sql());
    const sql = `CASE ${tests.map((test, at) => `WHEN ${test} THEN ${values[at]}`).join(" ")} ELSE ${values.at(-1)} END`;
    return {
      ...fromSql(
        type,
        sql,
        results.some((each) => each.nullable),
      ),
      strength: Math.max(...results.map((each) => each.strength ?? 0)),
    };
  },
  subquery: (node, scope) => {
    const query = singleColumn(node.query, scope);
    const { type, strength } = query.columns[0];
    const rows = query.render([`${query.columns[0].sql()} AS v`]);
    const only = call(
      type,
      [fromSql(type, "max(v)"), fromSql(INT, "count(*)")],
      (value, count) =>
        count > 1n
          ? fail(
              512,
              "Subquery returned more than 1 value. This is not permitted when the subquery is used as an expression.",
            )
          : value,
      { nulls: true },
    );
    return { ...fromSql(type, `(SELECT ${only.sql()} FROM (${rows}))`), strength };
  },
  call: (node, scope) =>
    isAggregate(node)
      ? aggregate(node, scope)
      : callFunction(
          node,
          node.args.map((each) => compile(each, scope)),
          scope,
        ),
  method: (node, scope) =>
    callMethod(
      compile(node.target, scope),
      node.name,
      node.args.map((each) => compile(each, scope)),
      scope,
    ),
  qualifiedCall: ({ path, args }, scope) => {
    if (path.length === 2 && path[0].toLowerCase() === "sys")
      return compile({ kind: "call", name: path.join(".").toUpperCase(), args }, scope);
    const routine = scope.session.database.find(path);
    if (routine?.type !== "FN")
      return compile(
        { kind: "method", target: { kind: "column", path: path.slice(0, -1) }, name: path.at(-1), args },
        scope,
      );
    if (!routine.value) unsupported("functions that do more than RETURN an expression");
    return coerce(
      compile(routine.value, functionScope(routine, args, scope)),
      scope.session.database.type(routine.returns),
    );
  },
  nextValue: ({ path }, scope) => {
    const sequence = scope.session.database.get(path, "SO");
    return call(sequence.valueType, [], () => (scope.session.database.changes++, nextInSequence(sequence)), {
      volatile: true,
    });
  },
};

/** A constant that fails must do so only if its branch is taken. */
const deferred = (expr: Expr) =>
  isConstant(expr) ? call(expr.type, [], () => expr.row!.read(null), { volatile: true }) : expr;

const sqliteOperators = { "IS DISTINCT FROM": "IS NOT", "IS NOT DISTINCT FROM": "IS" };

export function condition(node: Node, scope: Scope): string {
  const operand = (each: Node) => compile(each, scope);
  switch (node.kind) {
    case "AND":
    case "OR":
      return `(${node.operands.map((each) => condition(each, scope)).join(` ${node.kind} `)})`;
    case "not":
      return `(NOT ${condition(node.operand, scope)})`;
    case "isNull": {
      const value = operand(node.operand);
      return `(${(value.row ? call(BIT, [value], () => 1n) : value).sql()} IS NULL)`;
    }
    case "exists":
      return `EXISTS (${compileQuery(node.query, scope).render(["1"])})`;
    case "compare": {
      const sides = comparable([operand(node.left), operand(node.right)]);
      const [left, right] = sides.map((each) => keyOf(each, node.operator === "=" && !sides.some(isConstant)));
      return `(${left} ${sqliteOperators[node.operator] ?? node.operator} ${right})`;
    }
    case "in": {
      const query = node.query && singleColumn(node.query, scope);
      const [left, ...items] = comparable([operand(node.left), ...(query?.columns ?? node.items.map(operand))]).map(
        (each) => keyOf(each),
      );
      return `(${left} IN (${query ? query.render(items) : items}))`;
    }
    default: {
      const args = [node.left, node.pattern, node.escape]
        .filter(Boolean)
        .map(operand)
        .map((each) => (isLegacyLob(each.type) ? each : asText(each, scope)));
      return call(
        BIT,
        args,
        likeMatcher(
          commonCollation(args),
          args.some((each) => isUnicode(each.type)),
        ),
      ).sql();
    }
  }
}
