// Calls `salient serve` from Node 26: prints a photo's ranked objects, and saves its thumbnail here.
// Usage: node client.mjs photo.jpg
import { readFile, writeFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";

const server = process.env.SALIENT_URL ?? "http://127.0.0.1:8000";
const key = process.env.SALIENT_API_KEY;

async function post(route, image, retries = 3) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const response = await fetch(`${server}/v1/${route}`, { method: "POST", headers, body: image });
  if (response.ok) return response;
  const { error } = await response.json();
  if (response.status !== 503 || !retries) throw new Error(error);
  await sleep(1000 * Number(response.headers.get("Retry-After")));
  return post(route, image, retries - 1);
}

const image = await readFile(process.argv[2]);
const scene = await (await post("analyze?top_k=3", image)).json();
for (const { rank, label, box } of scene.objects) console.log(rank, label, box);

const thumbnail = await post("crop?size=400x400", image);
await writeFile("thumbnail.jpg", Buffer.from(await thumbnail.arrayBuffer()));
