// Usage: node sandbox.mjs IMAGE
// Takes a session of the Agents SDK's Docker sandbox from start to end, and prints what it saw.
import { Manifest } from '@openai/agents-core/sandbox';
import { DockerSandboxClient } from '@openai/agents-core/sandbox/local';

const client = new DockerSandboxClient({ image: process.argv[2], exposedPorts: [8000] });
const session = await client.create(
  new Manifest({
    entries: { 'given.txt': { type: 'file', content: 'given\n' } },
    environment: { GREETING: 'hello' },
  }),
);
const seen = {};

async function run(cmd) {
  const { stdout, exitCode } = await session.exec({ cmd, login: false, yieldTimeMs: 60000 });
  return [stdout, exitCode];
}

try {
  seen.exec = await run('cat given.txt; echo "$GREETING"; pwd; exit 3');
  await session.createEditor().createFile({ type: 'create_file', path: 'site/index.html', diff: '+served' });
  seen.file = new TextDecoder().decode(await session.readFile({ path: 'site/index.html' }));
  seen.listed = (await session.listDir({ path: '.' })).map((entry) => entry.name).sort();
  await run('busybox httpd -p 8000 -h site </dev/null >/dev/null 2>&1');

  const { host, port } = await session.resolveExposedPort(8000);

  seen.fetched = await (await fetch(`http://${host}:${port}/`)).text();
  seen.isReusable = await client.canReusePreservedOwnedSession(session.state);
} finally {
  await session.close();
}
// The client's timers for `yieldTimeMs` would keep node alive.
process.stdout.write(JSON.stringify(seen), () => process.exit());
