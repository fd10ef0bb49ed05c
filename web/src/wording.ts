/** The stages word their next steps for the command line. These are the page's names for the same things. */
export const WORDINGS: readonly (readonly [RegExp, string])[] = [
  [/To agree without being asked, add --yes\./g, "Start again to be asked anew."],
  [/Run the (same )?command again/g, "Try again"],
  [/run the (same )?command again/g, "try again"],
  [/Add --accept-loss/g, "Accept the loss under Mapping, Settings,"],
  [/Add --write /g, "Under Mapping, Settings, choose the write mode "],
  [/with --throughput or in the plan/g, "under Assessment, Cost and time"],
  [
    /add (TrustServerCertificate=True) to the connection string/g,
    'choose "Trust any certificate" under TLS options, or add $1 to the connection string',
  ],
  [/Set "decimals": "number" in the plan/g, 'Under Mapping, Settings, choose "Decimals as numbers"'],
  [/with "timeZone" in the plan/g, "under Mapping, Settings"],
  [/(with --key or in the plan|as "key" in the plan)/g, "as the key, under Mapping"],
  [/--key names/g, "The key, under Mapping, names"],
  [/--write (?=\w)/g, "the write mode "],
  [/with --enable-(cdc|change-tracking) or/g, "by choosing it here or"],
  [/With --enable-cdc,/g, "If you choose change data capture,"],
  [/Run rowferry sync or cutover again\./g, "Start sync again, or go on with the cut-over."],
  [/Run rowferry (migrate|sync) first, with the same plan or flags and the same --state\./g, "Load it first."],
  [/Run cutover again to look\./g, "Measure again to look."],
  [/: rowferry cutover --confirm throughput/g, ", under Decommission."],
  [/^.*still open are .*/g, "The drop cannot be approved while other items are still open."],
  [/Give it with --by\./g, "Fill in your name."],
  [/^--repair/g, "A repair"],
  [/--repair/g, "the repair switch"],
  [/^--(every|cron) /g, ""],
  [/as in --cron /g, "as in "],
];

/** Advice for a pasted connection string. A form quotes its values by itself. */
export const ON_QUOTING = / A password that holds ;.*/;

export function inWizardWords(text: string): string {
  return WORDINGS.reduce((worded, [pattern, words]) => worded.replace(pattern, words), text);
}
