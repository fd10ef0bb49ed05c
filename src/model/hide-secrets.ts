import { MAX_CONNECTION_LENGTH } from "./limits.js";
import { LOGIN, SECRET_NAME, variablesIn } from "./secrets.js";

const SECRET_VALUES = new RegExp(
  String.raw`(?:${SECRET_NAME}|\bsig)\s*=\s*("(?:[^"]|"")*"|'(?:[^'\\]|''|\\.)*'|\{(?:[^}]|\}\})*\}|[^;]*)`,
  "gis",
);

const SECRET_VARIABLE = new RegExp(`(pass|key|${SECRET_NAME})$`, "i");

function unquoted(value: string): string {
  const last = value.at(-1) ?? "";
  return /^["'{]/.test(value) ? value.slice(1, -1).replaceAll(last + last, last) : value;
}

function decoded(value: string): string {
  try {
    return decodeURIComponent(value);
  } catch {
    return value;
  }
}

/** The passwords, keys and signatures in a text, under each reading of where they end. */
function secretsIn(text: string): string[] {
  const head = text.slice(0, MAX_CONNECTION_LENGTH);
  const values = Array.from(head.matchAll(SECRET_VALUES), ([, value]) => value.trim());
  const logins = [LOGIN.exec(head)?.[1] ?? [], /https?:\/\/[^?]*\?([^;]+)/i.exec(head)?.[1] ?? []].flat();
  return [...values.flatMap((value) => [value, unquoted(value), value.split(/[&\s]/, 1)[0]]), ...logins];
}

/** A shorter secret could be part of any word or number of a message. */
const isDistinct = (secret: string): boolean => secret.length >= (/^([a-z]*|\d*)$/i.test(secret) ? 10 : 6);

const SHORTEST_WORD = 4;
/** Each costs a search of every message, and no real connection has so many. */
const MOST_SHORT_SECRETS = 16;
/** Messages have these anyway, so to hide one would give it away. */
const EVERYDAY =
  /^(password|secret|rowferry|postgres|database|server|host|user|login|table|source|target|error|data|true|false|null)$/i;
const WORD_PARTS = String.raw`[\p{L}\p{N}_]`;

const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
const asWord = (text: string): string => `(?<!${WORD_PARTS})${escaped(text)}(?!${WORD_PARTS})`;

/**
 * Where a short secret is hidden: in the place that a connection has it, and as a word of its own unless it is an
 * everyday one or the connection has it twice, as for its user too.
 */
function placesOf(secret: string, connections: readonly string[]): RegExp[] {
  const word = asWord(secret);
  const asSetting = new RegExp(
    String.raw`(?<=(?:${SECRET_NAME})(?: ?[=:] ?["'{]?| ["']))${word}|(?<=:)${word}(?=@)`,
    "giu",
  );
  const isOwn = connections.every((text) => !new RegExp(word, "u").test(text.replace(asSetting, "")));
  const standsOut = secret.length >= SHORTEST_WORD && isOwn && !EVERYDAY.test(secret);
  return standsOut ? [asSetting, new RegExp(word, "gu")] : [asSetting];
}

/**
 * Gives a function that takes the secrets of these connections or arguments, and of the variables that they name, out of a text.
 * Our own messages quote none. This is for the words of a driver or a server, and for a connection given in the wrong place.
 */
export function secretHider(
  given: readonly string[],
  env: Readonly<Record<string, string | undefined>>,
): (text: string) => string {
  const named = given.flatMap(variablesIn).flatMap((name) => (typeof env[name] === "string" ? [env[name]] : []));
  const held = given
    .flatMap(secretsIn)
    .flatMap(variablesIn)
    .map((name) => String(env[name] ?? ""));
  const connections = [...given, ...named].filter((text) => secretsIn(text).some((secret) => !secret.includes("${")));
  const wholes = connections.flatMap((text) => [text, text.replace(/^--[\w-]+=/, "")]);
  const byName = Object.entries(env).flatMap(([name, value = ""]) => {
    if (/^(OLD)?PWD$/.test(name)) return [];
    return SECRET_VARIABLE.test(name)
      ? value
      : /proxy$|connection_?string$|^ROWFERRY_/i.test(name)
        ? secretsIn(value)
        : [];
  });
  const own = [...[...given, ...named].flatMap(secretsIn).filter((secret) => !secret.startsWith("${")), ...held];
  const short = [...own, env.PGPASSWORD ?? ""].flatMap((secret) => [secret, decoded(secret)]);
  const heads = [...given, ...named].map((text) => text.slice(0, MAX_CONNECTION_LENGTH));
  const places = [...new Set(short.filter((secret) => secret !== "" && !isDistinct(secret)))]
    .slice(0, MOST_SHORT_SECRETS)
    .flatMap((secret) => placesOf(secret, heads));
  const spellings = [...own, ...byName]
    .flatMap((secret) => [secret, decoded(secret)])
    .filter(isDistinct)
    .flatMap((secret) => [
      secret,
      JSON.stringify(secret).slice(1, -1),
      encodeURIComponent(Buffer.from(secret).toString()),
    ]);
  const secrets = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  return (text) =>
    [...secrets, ...places].reduce<string>(
      (rest, secret) => rest.replaceAll(secret, "(hidden)"),
      wholes.reduce((rest, whole) => rest.replaceAll(whole, "(a connection string)"), text),
    );
}

/** Takes secrets out of an error and its causes, where a caller's log would find them. */
export function hideInError<Thrown>(error: Thrown, hide: (text: string) => string): Thrown {
  let link: unknown = error;
  for (let depth = 0; link instanceof Error && depth < 10; depth++, link = link.cause) {
    for (const name of Object.getOwnPropertyNames(link)) {
      const value: unknown = Reflect.get(link, name);
      if (typeof value === "string" && hide(value) !== value) Reflect.set(link, name, hide(value));
    }
  }
  return error;
}
