// An application: asks for users' lists again and again until its input closes, a JSON line each.
import { createRequire } from "node:module";

const { driver: folder, uri, auth, statement, users } = JSON.parse(process.env.APP);
const neo4j = createRequire(`${folder}/`)("neo4j-driver-lite");
const driver = neo4j.driver(uri, neo4j.auth.basic(...auth));

let wanted = true;
process.stdin.on("end", () => (wanted = false)).resume();
for (let turn = 0; wanted; turn++) {
  const user = users[turn % users.length];
  const { records } = await driver.executeQuery(statement, { user, n: 10 }, { routing: "READ" });
  console.log(JSON.stringify({ user, rows: records.map((record) => record.toObject()) }));
}
await driver.close();
