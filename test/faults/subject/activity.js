// Tells whether this thread has something under way, and keeps it from every address but loopback.
import net from "node:net";

let sent = false;
const { connect, _writeGeneric: write } = net.Socket.prototype;

net.Socket.prototype.connect = function (...given) {
  const [first, second] = given.flat();
  const host = typeof first === "object" ? first.host : typeof second === "string" ? second : undefined;
  if (host && !["127.0.0.1", "localhost"].includes(host)) throw new Error(`The suite has no server at ${host}.`);
  sent = true;
  return connect.apply(this, given);
};

net.Socket.prototype._writeGeneric = function (...given) {
  sent = true;
  return write.apply(this, given);
};

/** Since the last call. */
export function hasSent() {
  const was = sent;
  sent = false;
  return was;
}

/** A port is held while the loader's hooks are at work, but also by any thread. */
export const isWaitingForSystem = (countsPorts) =>
  process.getActiveResourcesInfo().some((name) => /Req|Connect/.test(name) || (countsPorts && name === "MessagePort"));
