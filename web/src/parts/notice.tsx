import { Text } from "@mantine/core";
import {
  IconAlertCircle,
  IconAlertTriangle,
  IconCircleCheck,
  IconCircleDashed,
  IconInfoCircle,
} from "@tabler/icons-react";
import type { ReactNode } from "react";
import type { Finding } from "../../../src/model/events.js";
import type { Failure } from "../../../src/runtime/failure.js";
import { inWizardWords } from "../wording.js";

export type Tone = "good" | "warn" | "bad" | "info" | "plain";

const ICONS = {
  good: IconCircleCheck,
  warn: IconAlertTriangle,
  bad: IconAlertCircle,
  info: IconInfoCircle,
  plain: IconCircleDashed,
};

const SEVERITY_TONES: Record<Finding["severity"], Tone> = { blocking: "bad", warning: "warn", info: "info" };

export function ToneIcon({ tone, label }: { readonly tone: Tone; readonly label?: string }): ReactNode {
  const Icon = ICONS[tone];
  const naming = label === undefined ? { "aria-hidden": true } : { role: "img", "aria-label": label };
  return <Icon size={18} className="toned" data-tone={tone} {...naming} />;
}

export function Pill({ tone, children }: { readonly tone: Tone; readonly children: ReactNode }): ReactNode {
  return (
    <span className="pill" data-tone={tone}>
      {children}
    </span>
  );
}

interface NoticeProps {
  readonly tone: Tone;
  readonly title: ReactNode;
  readonly children?: ReactNode;
  readonly action?: ReactNode;
}

export function Notice({ tone, title, children, action }: NoticeProps): ReactNode {
  // A message about thousands of tables scrolls, and the keyboard has to reach it then.
  const long = [title, children].some(
    (text) => typeof text === "string" && (text.length > 300 || text.split("\n").length > 4),
  );
  return (
    <div className="notice" data-tone={tone} role={tone === "bad" ? "alert" : "status"}>
      <ToneIcon tone={tone} />
      <div className="fill prose" style={{ maxHeight: 180, overflow: "auto" }} tabIndex={long ? 0 : undefined}>
        <Text size="sm" fw={600}>
          {title}
        </Text>
        {children && (
          <Text component="div" fz={13}>
            {children}
          </Text>
        )}
      </div>
      {action}
    </div>
  );
}

export function FailureNotice(props: {
  readonly failure: Failure | undefined;
  readonly action?: ReactNode;
}): ReactNode {
  const { failure, action } = props;
  if (failure === undefined) return null;
  return (
    <Notice tone="bad" title={inWizardWords(failure.message)} action={action}>
      {failure.hint && inWizardWords(failure.hint)}
    </Notice>
  );
}

export function FindingItem({ finding }: { readonly finding: Finding }): ReactNode {
  return (
    <div className="item">
      <ToneIcon tone={SEVERITY_TONES[finding.severity]} label={finding.severity} />
      <div className="fill prose">
        <Text fz={13}>{inWizardWords(finding.message)}</Text>
        {finding.remedy && (
          <Text fz={13} c="dimmed">
            {inWizardWords(finding.remedy)}
          </Text>
        )}
      </div>
    </div>
  );
}
