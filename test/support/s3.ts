import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll } from "vitest";
import { describeWith } from "./needs.js";
import { startServer } from "./server-process.js";

/** Where .ci/install-clients puts it. Debian 12's rclone is too old to serve S3. */
const program = process.env.ROWFERRY_TEST_RCLONE ?? "/opt/rowferry-test/conda/bin/rclone";
export const hasS3 = existsSync(program);

export type S3Server = Awaited<ReturnType<typeof startS3>>;

/** rclone's S3 server on a free loopback port. It checks signatures, and keeps each bucket as a folder of `root`. */
export async function startS3() {
  const folder = mkdtempSync(join(tmpdir(), "rowferry-s3-"));
  const [root, bucket, accessKey, secretKey] = [join(folder, "root"), "exports", "TESTKEY", "test/Secret+1"];
  mkdirSync(join(root, bucket), { recursive: true });
  const { match, stop } = await startServer(
    program,
    [
      ...["serve", "s3", root, "--addr", "127.0.0.1:0", "--auth-key", `${accessKey},${secretKey}`],
      ...["--config", join(folder, "rclone.conf"), "--cache-dir", join(folder, "cache")],
    ],
    /Starting s3 server on \[?(http:\/\/127\.0\.0\.1:\d+)/,
  );
  const endpoint = match[1];
  return {
    root,
    bucket,
    endpoint,
    accessKey,
    secretKey,
    /** With its own keys, so that no credential chain is asked. */
    address: (key: string) =>
      `s3://${bucket}/${key};Endpoint=${endpoint};AccessKeyId=${accessKey};SecretAccessKey=${secretKey}`,
    async stop() {
      await stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** A suite with an S3 server of its own. Call `s3()` inside tests and hooks. */
export function describeWithS3(title: string, suite: (s3: () => S3Server) => void) {
  return describeWith("rclone 1.65 or later, named by ROWFERRY_TEST_RCLONE", hasS3, title, () => {
    let server: S3Server;
    beforeAll(async () => void (server = await startS3()));
    afterAll(() => server?.stop());
    suite(() => server);
  });
}
