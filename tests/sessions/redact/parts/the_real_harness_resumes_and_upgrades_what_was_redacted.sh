sessionfs redact --from secrets v0 v3 v4
sessionfs cat v?/*/* >text; lacks 'plum|🔑|wörd' text
harness oracle --resume v0 v3 v4
