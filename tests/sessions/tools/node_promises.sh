# needs: fuse zstd node
source "$PARTS/saves.sh"
save() {
    node -e 'const { F, FROM, TO } = process.env
fs.promises.readFile(F, "utf8").then((text) => fs.promises.writeFile(F, text.replace(FROM, TO)))'
}
saves $LOG heard
