export const CONNECTIONS = `
Sources and targets:
  "Server=host,1433;Database=Shop;User Id=...;Password=..."   SQL Server; also jdbc:sqlserver://... and mssql://...
  "AccountEndpoint=https://...;AccountKey=...;Database=Shop"  Cosmos DB; without the key, Entra ID
  postgres://user@host/shop                                   PostgreSQL; also "host=..." and "Host=...;..."
  mongodb://user@host/shop                                    MongoDB
  https://account.table.core.windows.net/Orders               Table storage
  "SearchEndpoint=https://...;ApiKey=..."                     AI Search
  orders.json, "sales/*.csv"                                  files: .json .jsonl .csv .tsv .parquet, also .gz .br
  https://account.blob.core.windows.net/c/orders.json         the same in Blob Storage
  s3://bucket/orders.json                                     the same in S3
  out/                                                        a folder, with one file per table
  -                                                           standard input or output
Only sources:
  shop.bacpac                                                 a SQL Server export; needs no server
  https://example.com/orders.json                             a file on the web
Write env:NAME to take any of them from an environment variable.`;

export const EXIT_CODES_HELP = `
Exit codes: 0 done, 1 failed, 2 wrong usage or refused to start, 3 the copy is incomplete, differs or is blocked.`;

export const ASSESS_EXAMPLES = `
Examples:
  rowferry assess --from shop.bacpac --out plan.json --report assess.html
  rowferry assess --from env:SQL --to env:COSMOS --window 4h --out plan.json
  rowferry assess --from env:SQL --table Sales.Order --partition-key /RegionId

It changes nothing. What the flags or the plan settle is kept, and judged by the same evidence.
Exit code 3 means that a finding blocks the migration.`;

export const MIGRATE_EXAMPLES = `
Examples:
  rowferry migrate --from shop.bacpac --to out/
  rowferry migrate --from env:SQL --to env:COSMOS --throughput autoscale:4000
  rowferry migrate --from env:SQL --to env:COSMOS --table Sales.Order --embed Sales.OrderLine:Lines \\
    --partition-key /CustomerId
  rowferry migrate --from env:SQL --to out/ --name Stores --key StoreID \\
    --query "SELECT StoreID, City AS [address.city] FROM Store"
  rowferry migrate --from shop.bacpac --to postgres://localhost/shop
  rowferry migrate --from "sales/*.csv" --encoding windows-1252 --name Sales --to env:COSMOS
  rowferry migrate --from env:COSMOS --table Order --partition-key-value north --to - --format csv
  rowferry migrate --from mongodb://localhost/shop --to "backup/*.parquet"
  rowferry migrate plan.json --dry-run

After an interruption, run the same command again: it goes on where it stopped.`;

export const VERIFY_EXAMPLES = `
Examples:
  rowferry verify --from shop.bacpac --to out/ --report verify.html
  rowferry verify plan.json --level sample
  rowferry verify plan.json --repair --write mirror

Give the plan or flags that the load had. After an interruption, run the same command again.`;

export const SYNC_EXAMPLES = `
Examples:
  rowferry sync --from env:SQL --to env:COSMOS --enable-change-tracking
  rowferry sync plan.json --metrics-port 9464
  rowferry sync plan.json --once
  rowferry sync plan.json --cron "0 2 * * *"

It runs until Ctrl-C or rowferry cutover. After any interruption, run the same command again.`;

export const CUTOVER_EXAMPLES = `
Examples:
  rowferry cutover plan.json --rehearse
  rowferry cutover plan.json --report cutover.html
  rowferry cutover --confirm alerts --by "Your Name"
  rowferry cutover --report cutover.html

Give the plan or flags that sync has. Run it again to go on, and later to measure the checklist anew.
Without a plan it connects to nothing, and shows what is saved.
Exit codes: 0 the application may use the target, 1 failed, 2 it waits for you, 3 a difference or rejection blocks it.`;

export const FEED_EXAMPLES = `
Examples:
  rowferry feed --from env:COSMOS --container Order --since now
  rowferry feed --from env:COSMOS --container Order --since cutover --once >> orders.jsonl

It gives each document's latest version, and no deletes. The same command goes on where it stopped.`;

export const COMPLETION_EXAMPLES = `
Put the line for your shell into its start-up file:
  ~/.bashrc                    eval "$(rowferry completion bash)"
  ~/.zshrc                     eval "$(rowferry completion zsh)"
  ~/.config/fish/config.fish   rowferry completion fish | source
  $PROFILE                     rowferry completion powershell | Out-String | Invoke-Expression`;

export const WORKER_EXAMPLES = `
Examples:
  rowferry worker --queue env:QUEUE
  rowferry worker --queue redis://queue:6379 --from /mnt/share/shop.bacpac --idle-exit 10m

The plan comes through the queue. The variables that it names must be set here.`;
