// Drives one client for the scenario suite: driver.mjs SERVERS [TOKEN]. Each line of input gets one line of output.
import { createInterface } from "node:readline";
import { Client, IdmintError } from "../src/index.js";

const [servers, token] = process.argv.slice(2);
const client = new Client({ servers: servers.split(","), token });

async function* draw([command, ...words]) {
  switch (command) {
    case "next":
      for (let i = 0; i < Number(words[1]); i++) {
        yield client.next(words[0], words[2]);
      }
      break;
    case "batch":
      yield* await client.batch(words[0], Number(words[1]));
      break;
    case "snowflakes":
      yield* await client.snowflakes(Number(words[0]));
      break;
    case "issue":
      yield client.issue(words[0], { key: words[1] });
      break;
    default:
      yield "unsupported";
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const answer = [];
  try {
    for await (const id of draw(line.trim().split(/\s+/))) {
      answer.push(id);
    }
  } catch (error) {
    if (!(error instanceof IdmintError)) {
      throw error;
    }
    console.error(error.message);
    answer.push("error", error.code);
  }
  await new Promise((resolve) => process.stdout.write(`${answer.join(" ")}\n`, resolve));
}
