# needs: fuse zstd node
source "$PARTS/saves.sh"
save() {
    node -e 'const { F, FROM, TO } = process.env
fs.writeFileSync(F, fs.readFileSync(F, "utf8").replace(FROM, TO))'
}
saves $LOG heard
