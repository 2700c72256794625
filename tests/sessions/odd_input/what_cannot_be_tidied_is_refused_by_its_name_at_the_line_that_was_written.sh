# needs: jq
add_log chat
refused() { exits 1 sessionfs edit $STORED -- "${@:2}"; has "$1" err; }
refused 'UTF-16.*iconv' iconv -t UTF-16
refused 'UTF-16' iconv -t UTF-16BE
refused "array.*jq -c '.\[\]'" jq -cs .
refused "array.*jq -c '.\[\]'" jq -s .
refused ':9:[0-9]+: json' sed '5s/{//; G'
