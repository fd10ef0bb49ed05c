import { Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { LANGUAGE_NAMES, type Script } from "../../../src/model/cutover.js";
import { Copy } from "../parts/code.js";
import { Pill } from "../parts/notice.js";
import { Panel, Scroll } from "../parts/page.js";

export function Scripts({ scripts }: { readonly scripts: readonly Script[] }): ReactNode {
  return (
    <Panel
      title="Commands for you to run"
      aside={
        <Text size="xs" c="dimmed">
          rowferry runs none of them
        </Text>
      }
      fill
    >
      <Scroll label="Commands">
        {scripts.map(({ id, title, language, lines }) => (
          <div key={id} style={{ borderBottom: "1px solid var(--line)" }}>
            <Group px={14} py={6} gap="xs" wrap="nowrap">
              <Text fz={13} fw={600} flex={1}>
                {title}
              </Text>
              <Pill tone="plain">{LANGUAGE_NAMES[language]}</Pill>
              <Copy text={lines.join("\n")}>Copy</Copy>
            </Group>
            <pre className="code prose">{lines.join("\n")}</pre>
          </div>
        ))}
      </Scroll>
    </Panel>
  );
}
