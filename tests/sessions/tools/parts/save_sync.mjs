import { readFileSync, writeFileSync } from 'node:fs'

const { F, FROM, TO } = process.env
writeFileSync(F, readFileSync(F, 'utf8').replace(FROM, TO))
