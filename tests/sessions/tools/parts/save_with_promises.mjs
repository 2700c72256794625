import { readFile, writeFile } from 'node:fs/promises'

const { F, FROM, TO } = process.env
await writeFile(F, (await readFile(F, 'utf8')).replace(FROM, TO))
