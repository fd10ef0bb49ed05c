import { Checkbox } from "@mantine/core";
import type { ReactNode } from "react";
import type { SqlType } from "../../../src/model/schema.js";
import { matchName } from "../../../src/shape/names.js";
import { useEnds } from "../ends.js";
import { DataGrid } from "../parts/data-grid.js";
import { TextSetting } from "../parts/inputs.js";
import { Pill } from "../parts/notice.js";
import { orUnset } from "./entries.js";
import type { EntryProps } from "./table-editor.js";

interface Row {
  readonly name: string;
  readonly type: string;
  /** Why the source cannot give it. */
  readonly unreadable?: string;
}

function typeText({ name, length, precision, scale }: SqlType): string {
  const size = name === "decimal" ? `${precision},${scale}` : length;
  return size === undefined ? name : `${name}(${size})`;
}

export function Columns({ item: { table }, entry, preview, set }: EntryProps): ReactNode {
  const tables = useEnds().holds === "tables";
  const rows: readonly Row[] = [
    ...(table?.columns.map(({ name, type }) => ({ name, type: typeText(type) })) ?? preview?.columns ?? []),
    ...(table?.unreadable.map(({ name, reason }) => ({ name, type: "", unreadable: reason })) ?? []),
    // A query's columns are known from its preview, which lacks those that are left out.
    ...(table ? [] : (entry.exclude ?? []))
      .filter((name) => !preview?.columns.some((column) => column.name === name))
      .map((name) => ({ name, type: "" })),
  ];
  // A plan may spell a column as its property.
  const spelt = (given: string): string => matchName(given, rows, ({ name }) => name)?.name ?? given;
  const included = entry.include?.map(spelt);
  const excluded = entry.exclude?.map(spelt) ?? [];
  const asText = entry.asText?.map(spelt) ?? [];
  const json = entry.jsonColumns?.map(spelt) ?? [];
  const renamed = new Map(Object.entries(entry.rename ?? {}).map(([name, property]) => [spelt(name), property]));
  const kept = (name: string): boolean => (included?.includes(name) ?? true) && !excluded.includes(name);

  const flipped = (names: readonly string[], name: string): string[] | undefined =>
    orUnset(names.includes(name) ? names.filter((each) => each !== name) : [...names, name]);
  const toggle = (name: string): void => {
    const left = rows.filter((row) => !row.unreadable && !kept(row.name)).map((row) => row.name);
    set({ include: undefined, exclude: flipped(left, name) });
  };
  const rename = (name: string, property: string | undefined): void => {
    const pairs = [...renamed].filter(([column]) => column !== name);
    if (property !== undefined) pairs.push([name, property]);
    set({ rename: pairs.length === 0 ? undefined : Object.fromEntries(pairs) });
  };

  return (
    <DataGrid
      label="Columns"
      rows={rows}
      columns={[
        {
          title: "Column",
          cell: ({ name, unreadable }) => (
            <Checkbox
              size="xs"
              radius="sm"
              label={name}
              disabled={!!unreadable}
              checked={!unreadable && kept(name)}
              onChange={() => toggle(name)}
            />
          ),
        },
        { title: "Type", width: "130px", cell: ({ type }) => <span className="mono faint">{type}</span> },
        {
          title: tables ? "Becomes the column" : "Becomes the property (a dot nests)",
          width: "1.3fr",
          cell: ({ name, unreadable }) =>
            unreadable ??
            (kept(name) ? (
              <TextSetting
                aria-label={`New name of ${name}`}
                placeholder={preview?.columns.find((column) => column.name === name)?.property}
                setting={renamed.get(name)}
                onSet={(property) => rename(name, property)}
              />
            ) : (
              <Pill tone="plain">Left out</Pill>
            )),
        },
        tables && {
          title: "As text",
          width: "76px",
          cell: ({ name }) =>
            kept(name) && (
              <Checkbox
                size="xs"
                radius="sm"
                aria-label={`Store ${name} as text`}
                checked={asText.includes(name)}
                onChange={() => set({ asText: flipped(asText, name) })}
              />
            ),
        },
        !tables && {
          title: "Holds JSON",
          width: "76px",
          cell: ({ name, type }) =>
            /char|text/.test(type) &&
            kept(name) && (
              <Checkbox
                size="xs"
                radius="sm"
                aria-label={`${name} holds JSON`}
                checked={json.includes(name)}
                onChange={() => set({ jsonColumns: flipped(json, name) })}
              />
            ),
        },
      ]}
    />
  );
}
