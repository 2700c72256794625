sessionfs check
for id in chat child; do exits 1 sessionfs edit $ROOT/*/$id -- sed s/Sum/Product/; has catalog err; done
sessionfs edit --rules json $ROOT/*/child -- sed s/Sum/Product/
