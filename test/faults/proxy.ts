import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { MARK } from "./data.ts";

const MARKS = [Buffer.from(MARK), Buffer.from(MARK, "utf16le")];
/** A server that takes longer is taken to be waiting for a lock, and the subject's clock goes on. */
const ANSWER_MS = 4000;

export type WireFault = "reset" | "lost-answer" | "cut" | "stall" | "half-stall" | "busy";

/** A request as it leaves, or the first bytes of its answer. */
export interface Moment {
  readonly kind: "request" | "answer";
  /** The exchange carries rows, as far as its bytes show. */
  readonly rows: boolean;
}

interface Link {
  readonly sockets: Socket[];
  askedAt?: number;
  stalled?: "held" | "given-up";
}

export type Proxy = Awaited<ReturnType<typeof startProxy>>;

/** Passes any protocol on to a loopback port. `onMoment` may answer with a fault. */
export async function startProxy(upstream: number, onMoment: (moment: Moment) => WireFault | void) {
  const links = new Set<Link>();
  let moved = false;
  let isDown = () => false;

  const server = createServer({ noDelay: true, allowHalfOpen: true }, (client) => {
    moved = true;
    if (isDown()) return void client.on("error", () => undefined).resetAndDestroy();
    const far = connect({ port: upstream, host: "127.0.0.1", noDelay: true });
    const link: Link = { sockets: [client, far] };
    links.add(link);
    let sentRows = false;
    const drop = () => (links.delete(link), client.destroy(), far.destroy());
    const hasRows = (bytes: Buffer) => MARKS.some((mark) => bytes.includes(mark));

    function strike(fault: WireFault, bytes: Buffer) {
      const half = bytes.subarray(0, Math.max(1, bytes.length - Math.ceil(Math.min(bytes.length / 2, 2000))));
      link.stalled = fault.endsWith("stall") ? "held" : "given-up";
      if (fault === "half-stall") client.write(half);
      if (link.stalled === "held") return;
      far.destroy();
      if (fault === "cut") client.end(half);
      else if (fault === "busy")
        client.end("HTTP/1.1 503 Server Busy\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
      else client.resetAndDestroy();
    }

    client.on("data", (bytes) => {
      if (link.stalled) return;
      moved = true;
      const isNew = link.askedAt === undefined;
      link.askedAt = Date.now();
      sentRows = hasRows(bytes) || (sentRows && !isNew);
      const fault = isNew && onMoment({ kind: "request", rows: sentRows });
      if (fault) strike(fault, bytes);
      else far.write(bytes);
    });
    far.on("data", (bytes) => {
      if (link.stalled) return;
      moved = true;
      link.askedAt = undefined;
      const fault = onMoment({ kind: "answer", rows: sentRows || hasRows(bytes) });
      if (fault) strike(fault, bytes);
      else client.write(bytes);
    });
    // A stalled link does not even answer a goodbye. The server is let go, as its keepalive would.
    client.on("end", () => (link.stalled ? ((link.stalled = "given-up"), far.destroy()) : far.end()));
    client.on("error", drop).on("close", drop);
    far.on("error", () => link.stalled || drop()).on("close", () => link.stalled || (links.delete(link), client.end()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const dropAll = () => {
    for (const { sockets } of links) for (const socket of sockets) socket.destroy();
    links.clear();
  };

  return {
    port: (server.address() as AddressInfo).port,
    /** Drops every connection, and takes none for as long as `lasts`. */
    goDown(lasts: () => boolean) {
      isDown = lasts;
      dropAll();
    },
    comeUp(keepsLinks: boolean) {
      isDown = () => false;
      if (!keepsLinks) dropAll();
    },
    isStalled: () => [...links].some(({ stalled }) => stalled === "held"),
    /** Since the last call. */
    traffic() {
      const all = [...links];
      const owed = all.some(({ askedAt = 0, stalled }) => !stalled && Date.now() - askedAt < ANSWER_MS);
      const busy = moved || owed;
      moved = false;
      return busy ? "busy" : all.some(({ stalled }) => stalled === "held") ? "stuck" : "quiet";
    },
    close() {
      server.close();
      dropAll();
    },
  };
}
