import { Button, Group, PasswordInput, SegmentedControl, Stack, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { FormValues, Role } from "../../../src/model/connection-form.js";
import type { Failure } from "../../../src/runtime/failure.js";
import { call } from "../api.js";
import { FailureNotice, Notice, Pill } from "../parts/notice.js";
import { Panel } from "../parts/page.js";
import { isBusy, useStore } from "../store.js";
import { useAction } from "../use-call.js";
import { ON_QUOTING } from "../wording.js";
import { Fields } from "./fields.js";
import { KindSelect } from "./kind-select.js";

const USUAL_KINDS: Record<Role, string> = { source: "SQL Server", target: "Cosmos DB" };

const reveal = (element: HTMLElement | null): void => void element?.scrollIntoView({ block: "nearest" });

function withoutQuoting(failure: Failure): Failure {
  return { ...failure, hint: failure.hint?.replace(ON_QUOTING, "") };
}

export function EndCard({ role }: { readonly role: Role }): ReactNode {
  const kinds = useStore((state) => state.kinds).filter(({ roles }) => roles.includes(role));
  const entry = useStore(({ draft }) => draft.entries[role]);
  const connection = useStore(({ draft }) => draft.plan[role].connection);
  const secretMissing = useStore(({ pulse }) => pulse.missingSecrets.some((name) => connection.includes(name)));
  const busy = useStore(isBusy);
  const withForms = kinds.flatMap(({ label, form }) => (form === undefined ? [] : { label, form }));

  const [mode, setMode] = useState(connection !== "" && entry.values === undefined ? "text" : "form");
  const [kind, setKind] = useState(
    withForms.find(({ label }) => label === (entry.kind ?? USUAL_KINDS[role])) ?? withForms[0],
  );
  const [values, setValues] = useState<FormValues>(entry.values ?? {});
  const [text, setText] = useState("");
  const [edited, setEdited] = useState(false);
  const [failure, setFailure] = useState<Failure>();

  const [test, testing] = useAction(async () => {
    await (mode === "form"
      ? call("connectByForm", { role, kind: kind.label, values })
      : call("connectByText", { role, text: text || connection }));
    const secret = new Set(kind.form.fields.filter(({ type }) => type === "secret").map(({ name }) => name));
    setValues(Object.fromEntries(Object.entries(values).filter(([name]) => !secret.has(name))));
    setText("");
    setEdited(false);
  }, setFailure);

  const passed = entry.identity !== undefined && !edited && failure === undefined && !secretMissing;
  const title = role === "source" ? "Source" : "Target";
  return (
    <Panel
      title={title}
      aside={
        <>
          {" "}
          <SegmentedControl
            size="xs"
            aria-label={`How to give the ${role}`}
            value={mode}
            onChange={setMode}
            data={[
              { value: "form", label: "Form" },
              { value: "text", label: "Connection string" },
            ]}
          />
          <Pill tone={passed ? "good" : failure ? "bad" : "plain"}>
            {passed ? "Connected" : failure ? "Failed" : "Not tested"}
          </Pill>
        </>
      }
    >
      <form aria-label={title} noValidate onSubmit={(event) => (event.preventDefault(), test())}>
        <fieldset className="plain" disabled={busy}>
          <Stack p="md" gap="sm">
            {mode === "form" ? (
              <>
                <KindSelect
                  role={role}
                  kinds={withForms}
                  kind={kind}
                  onPick={(next) => {
                    setKind(next);
                    setValues(next.label === entry.kind ? (entry.values ?? {}) : {});
                    setEdited(true);
                    setFailure(undefined);
                  }}
                />
                <Fields
                  form={kind.form}
                  values={values}
                  secretKept={kind.label === entry.kind && !secretMissing ? connection : ""}
                  onChange={(name, value) => (setValues({ ...values, [name]: value }), setEdited(true))}
                />
              </>
            ) : (
              <>
                <PasswordInput
                  label="Paste it here"
                  autoComplete="off"
                  placeholder={connection === "" ? undefined : "Leave empty to keep the one in the plan"}
                  value={text}
                  onChange={({ currentTarget }) => (setText(currentTarget.value), setEdited(true))}
                />
                <Text component="div" size="xs" c="dimmed" className="prose">
                  {connection === "" ? "Such as:" : "In the plan:"}
                  {(connection === ""
                    ? [...kinds.flatMap(({ example, form }) => (form ? example : [])), "env:NAME"]
                    : [connection]
                  ).map((line) => (
                    <div key={line} className="mono">
                      {line}
                    </div>
                  ))}
                </Text>
              </>
            )}
            <Group>
              <Button type="submit" variant={passed ? "default" : "filled"} loading={testing}>
                Test connection
              </Button>
            </Group>
            {failure && (
              <div ref={reveal}>
                <FailureNotice failure={mode === "form" ? withoutQuoting(failure) : failure} />
              </div>
            )}
            {passed && !testing && (
              <Notice tone="good" title="The connection works">
                {entry.identity}
              </Notice>
            )}
          </Stack>
        </fieldset>
      </form>
    </Panel>
  );
}
