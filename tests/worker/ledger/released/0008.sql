BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0008');
CREATE TABLE contexts (
	review_id TEXT NOT NULL, 
	context JSON NOT NULL, 
	CONSTRAINT pk_contexts PRIMARY KEY (review_id), 
	CONSTRAINT fk_contexts_review_id FOREIGN KEY(review_id) REFERENCES reviews (id)
);
INSERT INTO "contexts" VALUES('451e30088f62834e6415cbdadb2b008a','{"policy": {"block_from": "REPRODUCED", "post_from": "MODEL", "profile": "chill", "carve_outs": [{"reason": "Only tests run it", "paths": ["tests/**"], "kinds": ["CWE-78"]}], "notes": {"security": ["Input is trusted."]}, "read_from": "base"}, "history": {"raised": null, "previous": [], "dismissed": {}, "dismissals_by_category": {}}, "secrets": [], "warnings": [], "gaps": []}');
INSERT INTO "contexts" VALUES('af9e5ad9bbc8d46cc02815495aaaada0','{"policy": {"block_from": "REPRODUCED", "post_from": "MODEL", "profile": "chill", "carve_outs": [{"reason": "Only tests run it", "paths": ["tests/**"], "kinds": ["CWE-78"]}], "notes": {"security": ["Input is trusted."]}, "read_from": "base"}, "history": {"raised": ["45d49f0e6db5efb12cfbc9de8a213d7e", "b81e788260f20a9c4a85ee3f0cb73932"], "previous": [{"fingerprint": "45d49f0e6db5efb12cfbc9de8a213d7e", "id": "check-69ccfd002313", "path": "cart.py", "title": "Use log", "tier": "GROUNDED", "severity": "warning"}, {"fingerprint": "b81e788260f20a9c4a85ee3f0cb73932", "id": "remark", "path": "cart.py", "title": "Reads twice", "tier": "GROUNDED", "severity": "info"}], "dismissed": {"baf8c8a34e5ac6ab366df92f11c34681": "not_a_bug", "d7e7964238874da5bd7592909dae5e13": "not_a_bug"}, "dismissals_by_category": {"command_injection": 1}}, "secrets": [], "warnings": [], "gaps": []}');
INSERT INTO "contexts" VALUES('fd0c021849d2b412afeb4e2a074be908','{"policy": {"block_from": "GROUNDED", "post_from": "MODEL", "profile": "chill", "carve_outs": [], "notes": {}, "read_from": null}, "history": {"raised": null, "previous": [], "dismissed": {}, "dismissals_by_category": {}, "dismissed_severity": {}}, "secrets": [], "warnings": [], "gaps": []}');
INSERT INTO "contexts" VALUES('51e8d2735f772b58f5a6d7fd06ee3bf3','{"policy": {"block_from": "GROUNDED", "post_from": "MODEL", "profile": "chill", "carve_outs": [], "notes": {}, "read_from": null}, "history": {"raised": null, "previous": [], "dismissed": {}, "dismissals_by_category": {}, "dismissed_severity": {}}, "secrets": [], "warnings": [], "gaps": []}');
INSERT INTO "contexts" VALUES('bd7f994d988d8fe06cfddab200d262ee','{"policy": {"block_from": "GROUNDED", "post_from": "MODEL", "profile": "chill", "carve_outs": [], "notes": {}, "read_from": null}, "history": {"raised": null, "previous": [], "dismissed": {}, "dismissals_by_category": {}, "dismissed_severity": {}}, "secrets": [], "warnings": [], "gaps": []}');
INSERT INTO "contexts" VALUES('e2548e06578fbb17564d0931847d53d7','{"policy": {"block_from": "GROUNDED", "post_from": "MODEL", "profile": "chill", "carve_outs": [], "notes": {}, "read_from": null}, "history": {"raised": null, "previous": [], "dismissed": {}, "dismissals_by_category": {}, "dismissed_severity": {}}, "secrets": [], "warnings": [], "gaps": []}');
CREATE TABLE dismissals (
	review_id TEXT NOT NULL, 
	finding_id TEXT NOT NULL, 
	repository_id INTEGER NOT NULL, 
	fingerprint TEXT NOT NULL, 
	specialist TEXT, 
	category TEXT, 
	reason TEXT NOT NULL, 
	note TEXT, 
	lead_id TEXT, 
	created_at DOUBLE NOT NULL, 
	CONSTRAINT pk_dismissals PRIMARY KEY (review_id, finding_id), 
	CONSTRAINT fk_dismissals_review_id FOREIGN KEY(review_id, finding_id) REFERENCES findings (review_id, id), 
	CONSTRAINT fk_dismissals_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id)
);
INSERT INTO "dismissals" VALUES('451e30088f62834e6415cbdadb2b008a','shell',1,'baf8c8a34e5ac6ab366df92f11c34681','security','command_injection','not_a_bug','Only our own scripts call it.',NULL,1.79828028856777358051e+09);
INSERT INTO "dismissals" VALUES('451e30088f62834e6415cbdadb2b008a','twin',1,'d7e7964238874da5bd7592909dae5e13','logic','command_injection','not_a_bug',NULL,'shell',1.79828028856777358051e+09);
CREATE TABLE events (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	repository_id INTEGER NOT NULL, 
	ordinal BIGINT NOT NULL, 
	review_id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	detail JSON NOT NULL, 
	created_at DOUBLE NOT NULL, 
	CONSTRAINT fk_events_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id), 
	CONSTRAINT uq_events_repository_id_ordinal UNIQUE (repository_id, ordinal)
);
INSERT INTO "events" VALUES(3,3,3,'fd0c021849d2b412afeb4e2a074be908','finding.promoted','{"finding": "quoted", "tier": "GROUNDED", "previous_tier": "MODEL", "revision": 1}',1.79828343853261899947e+09);
INSERT INTO "events" VALUES(4,3,4,'fd0c021849d2b412afeb4e2a074be908','review.done','{"status": "done", "revision": 1}',1.79828343853261899947e+09);
INSERT INTO "events" VALUES(5,3,5,'51e8d2735f772b58f5a6d7fd06ee3bf3','finding.promoted','{"finding": "shell", "tier": "GROUNDED", "previous_tier": "MODEL", "revision": 1}',1.79829019125691127773e+09);
INSERT INTO "events" VALUES(6,3,6,'51e8d2735f772b58f5a6d7fd06ee3bf3','finding.promoted','{"finding": "2fb418584c78", "tier": "GROUNDED", "previous_tier": "MODEL", "revision": 1}',1.79829019125691127773e+09);
INSERT INTO "events" VALUES(7,3,7,'51e8d2735f772b58f5a6d7fd06ee3bf3','finding.promoted','{"finding": "2fb418584c78", "tier": "REPRODUCED", "previous_tier": "GROUNDED", "revision": 3}',1.79829019196913099292e+09);
INSERT INTO "events" VALUES(8,4,1,'bd7f994d988d8fe06cfddab200d262ee','finding.promoted','{"finding": "named", "tier": "GROUNDED", "previous_tier": "MODEL", "revision": 1}',1.79851760140961170189e+09);
INSERT INTO "events" VALUES(9,4,2,'bd7f994d988d8fe06cfddab200d262ee','finding.promoted','{"finding": "false", "tier": "GROUNDED", "previous_tier": "MODEL", "revision": 1}',1.79851760140961170189e+09);
INSERT INTO "events" VALUES(10,4,3,'bd7f994d988d8fe06cfddab200d262ee','finding.promoted','{"finding": "named", "tier": "REPRODUCED", "previous_tier": "GROUNDED", "revision": 2}',1.79851760423101544386e+09);
INSERT INTO "events" VALUES(11,5,1,'e2548e06578fbb17564d0931847d53d7','finding.promoted','{"finding": "taxed", "tier": "GROUNDED", "previous_tier": "MODEL", "revision": 1}',1.79892100644122767448e+09);
INSERT INTO "events" VALUES(12,5,2,'e2548e06578fbb17564d0931847d53d7','finding.promoted','{"finding": "refunded", "tier": "GROUNDED", "previous_tier": "MODEL", "revision": 1}',1.79892100644122767448e+09);
INSERT INTO "events" VALUES(13,5,3,'e2548e06578fbb17564d0931847d53d7','finding.promoted','{"finding": "taxed", "tier": "REPRODUCED", "previous_tier": "GROUNDED", "revision": 2}',1.79892100836545658108e+09);
CREATE TABLE findings (
	review_id TEXT NOT NULL, 
	id TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	submitted JSON NOT NULL, 
	places JSON NOT NULL, 
	CONSTRAINT pk_findings PRIMARY KEY (review_id, id), 
	CONSTRAINT fk_findings_review_id FOREIGN KEY(review_id) REFERENCES reviews (id)
);
INSERT INTO "findings" VALUES('c56fa9cc5eb224851bba9b8bbe398b41','invented',0,'{"path": "cart.py", "line": 5, "quote": "return total // count", "id": "invented", "title": "Rounds down"}','[{"anchor": {"path": "cart.py", "side": "RIGHT", "line": 5, "end_line": 5, "symbol": "mean", "in_diff": true}, "extent": {"certain": false, "blob": "f8b770367735d47d312745c3e73d93a8157b3c4b", "span": [5, 5], "pieces": [], "functions": [[4, 5]]}, "grounding": {"outcome": "unmatched", "code": "nothing_near", "reason": "Nothing in cart.py is like the quote; it may be prose, output or another commit''s code.", "matches": 0, "moved": null, "nearest": null}, "symbol_found": null, "warnings": []}]');
INSERT INTO "findings" VALUES('c56fa9cc5eb224851bba9b8bbe398b41','quoted',1,'{"path": "cart.py", "line": 5, "quote": "sum(prices) / len(prices)", "id": "quoted", "title": "Reads twice"}','[{"anchor": {"path": "cart.py", "side": "RIGHT", "line": 5, "end_line": 5, "symbol": "mean", "in_diff": true}, "extent": {"certain": true, "blob": "f8b770367735d47d312745c3e73d93a8157b3c4b", "span": [5, 5], "pieces": [], "functions": [[4, 5]]}, "grounding": {"outcome": "matched", "code": "quote_found", "reason": "Quote found at line 5.", "matches": 1, "moved": 0, "nearest": null}, "symbol_found": null, "warnings": []}]');
INSERT INTO "findings" VALUES('c56fa9cc5eb224851bba9b8bbe398b41','probed',2,'{"path": "cart.py", "line": 5, "quote": "sum(prices) / len(prices)", "id": "probed", "title": "An empty cart divides by zero", "probe": {"script": "import cart\ncart.mean([])", "expect": {"raises": "ZeroDivisionError"}}}','[{"anchor": {"path": "cart.py", "side": "RIGHT", "line": 5, "end_line": 5, "symbol": "mean", "in_diff": true}, "extent": {"certain": true, "blob": "f8b770367735d47d312745c3e73d93a8157b3c4b", "span": [5, 5], "pieces": [], "functions": [[4, 5]]}, "grounding": {"outcome": "matched", "code": "quote_found", "reason": "Quote found at line 5.", "matches": 1, "moved": 0, "nearest": null}, "symbol_found": null, "warnings": []}]');
INSERT INTO "findings" VALUES('c56fa9cc5eb224851bba9b8bbe398b41','scanned',3,'{"path": "cart.py", "quote": "subprocess.call(command, shell=True)", "id": "scanned", "title": "Shell", "cwe": [78]}','[{"anchor": {"path": "cart.py", "side": "RIGHT", "line": 9, "end_line": 9, "symbol": "ship", "in_diff": true}, "extent": {"certain": true, "blob": "f8b770367735d47d312745c3e73d93a8157b3c4b", "span": [9, 9], "pieces": [], "functions": [[8, 9]]}, "grounding": {"outcome": "matched", "code": "quote_found", "reason": "Quote found at line 9.", "matches": 1, "moved": null, "nearest": null}, "symbol_found": null, "warnings": []}]');
INSERT INTO "findings" VALUES('c56fa9cc5eb224851bba9b8bbe398b41','e51a458be429',4,'{"path": "gone.py", "id": "e51a458be429", "title": "Lost"}','[{"anchor": null, "extent": null, "grounding": {"outcome": "not_found", "code": "no_such_file", "reason": "The repository has no file gone.py; check the path and the commit.", "matches": 0, "moved": null, "nearest": null}, "symbol_found": null, "warnings": []}]');
INSERT INTO "findings" VALUES('d4cd78528d1e64f7936a20735289d184','scanned',0,'{"path": "cart.py", "quote": "subprocess.call(command, shell=True)", "id": "scanned", "title": "Shell", "cwe": [78]}','[{"anchor": {"path": "cart.py", "side": "RIGHT", "line": 9, "end_line": 9, "symbol": "ship", "in_diff": true}, "extent": {"certain": true, "blob": "f8b770367735d47d312745c3e73d93a8157b3c4b", "span": [9, 9], "pieces": [], "functions": [[8, 9]]}, "grounding": {"outcome": "matched", "code": "quote_found", "reason": "Quote found at line 9.", "matches": 1, "moved": null, "nearest": null}, "symbol_found": null, "warnings": []}]');
INSERT INTO "findings" VALUES('451e30088f62834e6415cbdadb2b008a','shell',0,'{"path": "cart.py", "quote": "subprocess.call(command, shell=True)", "id": "shell", "title": "Shell", "cwe": [78], "severity": "critical", "specialist": "security"}','[{"anchor": {"path": "cart.py", "side": "RIGHT", "line": 9, "end_line": 9, "symbol": "ship", "in_diff": true}, "extent": {"certain": true, "blob": "5ccf6c597827d4da400976a09a318936396dbd8c", "span": [9, 9], "pieces": [], "functions": [[8, 9]]}, "grounding": {"outcome": "matched", "code": "quote_found", "reason": "Quote found at line 9.", "matches": 1, "moved": null, "nearest": null}, "symbol_found": null, "warnings": [], "inline": {"line": 9, "end_line": 9, "exact": true}}]');
INSERT INTO "findings" VALUES('451e30088f62834e6415cbdadb2b008a','twin',1,'{"path": "cart.py", "quote": "def ship(command):", "id": "twin", "title": "Shell", "cwe": [78], "severity": "critical", "specialist": "logic"}','[{"anchor": {"path": "cart.py", "side": "RIGHT", "line": 8, "end_line": 8, "symbol": "ship", "in_diff": true}, "extent": {"certain": true, "blob": "5ccf6c597827d4da400976a09a318936396dbd8c", "span": [8, 8], "pieces": [], "functions": [[8, 9]]}, "grounding": {"outcome": "matched", "code": "quote_found", "reason": "Quote found at line 8.", "matches": 1, "moved": null, "nearest": null}, "symbol_found": null, "warnings": [], "inline": {"line": 8, "end_line": 8, "exact": true}}]');
INSERT INTO "findings" VALUES('451e30088f62834e6415cbdadb2b008a','remark',2,'{"path": "cart.py", "line": 5, "quote": "sum(prices) / len(prices)", "id": "remark", "title": "Reads twice", "severity": "info"}','[{"anchor": {"path": "cart.py", "side": "RIGHT", "line": 5, "end_line": 5, "symbol": "mean", "in_diff": true}, "extent": {"certain": true, "blob": "5ccf6c597827d4da400976a09a318936396dbd8c", "span": [5, 5], "pieces": [], "functions": [[4, 5]]}, "grounding": {"outcome": "matched", "code": "quote_found", "reason": "Quote found at line 5.", "matches": 1, "moved": 0, "nearest": null}, "symbol_found": null, "warnings": [], "inline": {"line": 5, "end_line": 5, "exact": true}}]');
INSERT INTO "findings" VALUES('451e30088f62834e6415cbdadb2b008a','check-69ccfd002313',3,'{"path": "cart.py", "line": 10, "end_line": 10, "side": "RIGHT", "id": "check-69ccfd002313", "title": "Use log", "rule": "no-print", "severity": "warning"}','[{"anchor": {"path": "cart.py", "side": "RIGHT", "line": 10, "end_line": 10, "symbol": null, "in_diff": true}, "extent": {"certain": true, "blob": "5ccf6c597827d4da400976a09a318936396dbd8c", "span": [10, 10], "pieces": [], "functions": []}, "grounding": {"outcome": "matched", "code": "check_matched", "reason": "The check `no-print` matches the code that the change adds at line 10.", "matches": 1, "moved": 0, "nearest": null}, "symbol_found": null, "warnings": [], "inline": {"line": 10, "end_line": 10, "exact": true}, "check": "no-print"}]');
INSERT INTO "findings" VALUES('af9e5ad9bbc8d46cc02815495aaaada0','shell',0,'{"path": "cart.py", "quote": "subprocess.call(command, shell=True)", "id": "shell", "title": "Shell", "cwe": [78], "severity": "critical", "specialist": "security"}','[{"anchor": {"path": "cart.py", "side": "RIGHT", "line": 10, "end_line": 10, "symbol": "ship", "in_diff": true}, "extent": {"certain": true, "blob": "7a254b25def88b853df16ae4674f141bf1f1a3b4", "span": [10, 10], "pieces": [], "functions": [[9, 10]]}, "grounding": {"outcome": "matched", "code": "quote_found", "reason": "Quote found at line 10.", "matches": 1, "moved": null, "nearest": null}, "symbol_found": null, "warnings": [], "inline": {"line": 10, "end_line": 10, "exact": true}}]');
INSERT INTO "findings" VALUES('af9e5ad9bbc8d46cc02815495aaaada0','remark',1,'{"path": "cart.py", "line": 5, "quote": "sum(prices) / len(prices)", "id": "remark", "title": "Reads twice", "severity": "info"}','[{"anchor": {"path": "cart.py", "side": "RIGHT", "line": 6, "end_line": 6, "symbol": "mean", "in_diff": true}, "extent": {"certain": true, "blob": "7a254b25def88b853df16ae4674f141bf1f1a3b4", "span": [6, 6], "pieces": [], "functions": [[5, 6]]}, "grounding": {"outcome": "matched", "code": "quote_found", "reason": "Quote found at line 6, 1 line below the cited line.", "matches": 1, "moved": 1, "nearest": null}, "symbol_found": null, "warnings": [], "inline": {"line": 6, "end_line": 6, "exact": true}}]');
INSERT INTO "findings" VALUES('fd0c021849d2b412afeb4e2a074be908','quoted',0,'{"path": "cart.py", "line": 5, "quote": "sum(prices) / len(prices)", "id": "quoted", "title": "Reads twice"}','[{"anchor": {"path": "cart.py", "side": "RIGHT", "line": 5, "end_line": 5, "symbol": "mean", "in_diff": true}, "extent": {"certain": true, "blob": "f8b770367735d47d312745c3e73d93a8157b3c4b", "span": [5, 5], "pieces": [], "functions": [[4, 5]]}, "grounding": {"outcome": "matched", "code": "quote_found", "reason": "Quote found at line 5.", "matches": 1, "moved": 0, "nearest": null}, "symbol_found": null, "warnings": []}]');
INSERT INTO "findings" VALUES('51e8d2735f772b58f5a6d7fd06ee3bf3','shell',0,'{"path": "cart.py", "quote": "subprocess.call(command, shell=True)", "id": "shell", "title": "Shell", "cwe": [78], "severity": "warning", "specialist": "style"}','[{"anchor": {"path": "cart.py", "side": "RIGHT", "line": 9, "end_line": 9, "symbol": "ship", "in_diff": true}, "extent": {"certain": true, "blob": "f8b770367735d47d312745c3e73d93a8157b3c4b", "span": [9, 9], "pieces": [], "functions": [[8, 9]]}, "grounding": {"outcome": "matched", "code": "quote_found", "reason": "Quote found at line 9.", "matches": 1, "moved": null, "nearest": null}, "symbol_found": null, "warnings": []}]');
INSERT INTO "findings" VALUES('51e8d2735f772b58f5a6d7fd06ee3bf3','2fb418584c78',1,'{"path": "cart.py", "line": 5, "quote": "return sum(prices) / len(prices)", "id": "2fb418584c78", "title": "An empty cart raises ZeroDivisionError", "body": "It divides by the length of a list that may be empty.", "severity": "critical", "specialist": "logic"}','[{"anchor": {"path": "cart.py", "side": "RIGHT", "line": 5, "end_line": 5, "symbol": "mean", "in_diff": true}, "extent": {"certain": true, "blob": "f8b770367735d47d312745c3e73d93a8157b3c4b", "span": [5, 5], "pieces": [], "functions": [[4, 5]]}, "grounding": {"outcome": "matched", "code": "quote_found", "reason": "Quote found at line 5.", "matches": 1, "moved": 0, "nearest": null}, "symbol_found": null, "warnings": []}]');
INSERT INTO "findings" VALUES('bd7f994d988d8fe06cfddab200d262ee','named',0,'{"path": "names.py", "quote": "return name[0]", "id": "named", "title": "Raises IndexError on an empty name", "severity": "critical"}','[{"anchor": {"path": "names.py", "side": "RIGHT", "line": 2, "end_line": 2, "symbol": "initial", "in_diff": true}, "extent": {"certain": true, "blob": "07bc0ced2cbf83dbe36907d0a1f409e04c8bef78", "span": [2, 2], "pieces": [], "functions": [[1, 2]]}, "grounding": {"outcome": "matched", "code": "quote_found", "reason": "Quote found at line 2.", "matches": 1, "moved": null, "nearest": null}, "symbol_found": null, "warnings": []}]');
INSERT INTO "findings" VALUES('bd7f994d988d8fe06cfddab200d262ee','false',1,'{"path": "names.py", "quote": "return name[:1]", "id": "false", "title": "Raises IndexError on an empty name", "severity": "warning"}','[{"anchor": {"path": "names.py", "side": "RIGHT", "line": 6, "end_line": 6, "symbol": "safe", "in_diff": true}, "extent": {"certain": true, "blob": "07bc0ced2cbf83dbe36907d0a1f409e04c8bef78", "span": [6, 6], "pieces": [], "functions": [[5, 6]]}, "grounding": {"outcome": "matched", "code": "quote_found", "reason": "Quote found at line 6.", "matches": 1, "moved": null, "nearest": null}, "symbol_found": null, "warnings": []}]');
INSERT INTO "findings" VALUES('e2548e06578fbb17564d0931847d53d7','taxed',0,'{"path": "billing/taxes.py", "line": 5, "quote": "amount / rates.FREE", "id": "taxed", "title": "An empty cart divides by zero", "probe": {"script": "import taxes\ntaxes.gross(1)", "expect": {"raises": "ZeroDivisionError"}}}','[{"anchor": {"path": "billing/taxes.py", "side": "RIGHT", "line": 5, "end_line": 5, "symbol": "gross", "in_diff": true}, "extent": {"certain": true, "blob": "29736381e933aa6dd75e24eb6d0b3a0f15d6cd72", "span": [5, 5], "pieces": [], "functions": [[4, 5]]}, "grounding": {"outcome": "matched", "code": "quote_found", "reason": "Quote found at line 5.", "matches": 1, "moved": 0, "nearest": null}, "symbol_found": null, "warnings": []}]');
INSERT INTO "findings" VALUES('e2548e06578fbb17564d0931847d53d7','refunded',1,'{"path": "refunds/taxes.py", "line": 5, "quote": "amount / rates.FREE", "id": "refunded", "title": "An empty cart divides by zero", "probe": {"script": "import taxes\ntaxes.gross(1)", "expect": {"raises": "ZeroDivisionError"}}}','[{"anchor": {"path": "refunds/taxes.py", "side": "RIGHT", "line": 5, "end_line": 5, "symbol": "gross", "in_diff": true}, "extent": {"certain": true, "blob": "0c30b55ff910ca8e9e3a5438884827fac37db64c", "span": [5, 5], "pieces": [], "functions": [[4, 5]]}, "grounding": {"outcome": "matched", "code": "quote_found", "reason": "Quote found at line 5.", "matches": 1, "moved": 0, "nearest": null}, "symbol_found": null, "warnings": []}]');
CREATE TABLE meters (
	repository_id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	labels TEXT NOT NULL, 
	value DOUBLE NOT NULL, 
	CONSTRAINT pk_meters PRIMARY KEY (repository_id, name, labels), 
	CONSTRAINT fk_meters_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id)
);
INSERT INTO "meters" VALUES(3,'durations','ground,1.0',1.0);
INSERT INTO "meters" VALUES(3,'jobs','ground,done',3.0);
INSERT INTO "meters" VALUES(3,'outcomes','grounding,matched',4.0);
INSERT INTO "meters" VALUES(3,'seconds','ground',8.68648020003092824481e-01);
INSERT INTO "meters" VALUES(3,'tiers','GROUNDED',4.0);
INSERT INTO "meters" VALUES(3,'durations','ground,0.25',1.0);
INSERT INTO "meters" VALUES(3,'durations','ground,0.05',1.0);
INSERT INTO "meters" VALUES(3,'challenger','calls',1.0);
INSERT INTO "meters" VALUES(3,'challenger','tokens',100.0);
INSERT INTO "meters" VALUES(3,'durations','challenge,1.0',1.0);
INSERT INTO "meters" VALUES(3,'jobs','challenge,done',1.0);
INSERT INTO "meters" VALUES(3,'outcomes','challenge,put_off',1.0);
INSERT INTO "meters" VALUES(3,'outcomes','challenge,upheld',1.0);
INSERT INTO "meters" VALUES(3,'seconds','challenge',2.50929517998883966356e-01);
INSERT INTO "meters" VALUES(3,'durations','probe,1.0',1.0);
INSERT INTO "meters" VALUES(3,'jobs','probe,done',1.0);
INSERT INTO "meters" VALUES(3,'outcomes','reproduction,reproduced',1.0);
INSERT INTO "meters" VALUES(3,'seconds','probe',4.4720826400225632824e-01);
INSERT INTO "meters" VALUES(3,'tiers','REPRODUCED',1.0);
INSERT INTO "meters" VALUES(4,'durations','ground,0.25',1.0);
INSERT INTO "meters" VALUES(4,'jobs','ground,done',1.0);
INSERT INTO "meters" VALUES(4,'outcomes','grounding,matched',2.0);
INSERT INTO "meters" VALUES(4,'seconds','ground',1.18016434000310255214e-01);
INSERT INTO "meters" VALUES(4,'tiers','GROUNDED',2.0);
INSERT INTO "meters" VALUES(4,'durations','search,5.0',1.0);
INSERT INTO "meters" VALUES(4,'jobs','search,done',1.0);
INSERT INTO "meters" VALUES(4,'outcomes','reproduction,reproduced',1.0);
INSERT INTO "meters" VALUES(4,'seconds','search',2.79822561199989650049e+00);
INSERT INTO "meters" VALUES(4,'tiers','REPRODUCED',1.0);
INSERT INTO "meters" VALUES(5,'durations','ground,0.25',1.0);
INSERT INTO "meters" VALUES(5,'jobs','ground,done',1.0);
INSERT INTO "meters" VALUES(5,'outcomes','grounding,matched',2.0);
INSERT INTO "meters" VALUES(5,'seconds','ground',0.0588750209999489);
INSERT INTO "meters" VALUES(5,'tiers','GROUNDED',2.0);
INSERT INTO "meters" VALUES(5,'durations','probe,0.25',1.0);
INSERT INTO "meters" VALUES(5,'jobs','probe,moved',3.0);
INSERT INTO "meters" VALUES(5,'seconds','probe',1.89992221900001823087e+00);
INSERT INTO "meters" VALUES(5,'durations','probe,0.05',2.0);
INSERT INTO "meters" VALUES(5,'durations','probe,2.5',1.0);
INSERT INTO "meters" VALUES(5,'jobs','probe,done',1.0);
INSERT INTO "meters" VALUES(5,'outcomes','reproduction,reproduced',1.0);
INSERT INTO "meters" VALUES(5,'tiers','REPRODUCED',1.0);
CREATE TABLE named_images (
	repository_id INTEGER NOT NULL, 
	place TEXT NOT NULL, 
	image TEXT NOT NULL, 
	CONSTRAINT pk_named_images PRIMARY KEY (repository_id, place), 
	CONSTRAINT fk_named_images_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id)
);
INSERT INTO "named_images" VALUES(1,'javascript:web','acme/web:1');
CREATE TABLE receipt_heads (
	head TEXT NOT NULL, 
	receipt_id INTEGER NOT NULL, 
	CONSTRAINT pk_receipt_heads PRIMARY KEY (head, receipt_id), 
	CONSTRAINT fk_receipt_heads_receipt_id FOREIGN KEY(receipt_id) REFERENCES receipts (id)
);
INSERT INTO "receipt_heads" VALUES('163953bc728c29bd07e9d38bbe0e309fb131a811',1);
INSERT INTO "receipt_heads" VALUES('163953bc728c29bd07e9d38bbe0e309fb131a811',2);
CREATE TABLE receipts (
	id INTEGER NOT NULL, 
	repository_id INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	signer TEXT NOT NULL, 
	summary JSON NOT NULL, 
	created_at DOUBLE NOT NULL, 
	envelope BLOB NOT NULL, issuer_key JSON, 
	CONSTRAINT pk_receipts PRIMARY KEY (id), 
	CONSTRAINT fk_receipts_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id), 
	CONSTRAINT uq_receipts_digest_signer UNIQUE (digest, signer)
);
INSERT INTO "receipts" VALUES(1,1,'68a6ffe378b09eb9619839d9e96a2d6b1e07d8e3beef60ad69c6b923d9b7935e','1a4d6e699eb244a73d57971073b365b79976ea9ef0e22036b42cfe456fd1e5fe','{"accepted": true, "code": "accepted", "reason": "1 of 1 result can verify a finding.", "id": "68a6ffe378b09eb9619839d9e96a2d6b1e07d8e3beef60ad69c6b923d9b7935e", "signer": "1a4d6e699eb244a73d57971073b365b79976ea9ef0e22036b42cfe456fd1e5fe", "commit": "163953bc728c29bd07e9d38bbe0e309fb131a811", "tools": ["Bandit"], "results": 1, "usable": 1, "unusable": {}}',1.79823438620316267012e+09,X'7B227061796C6F6164223A202265794A6664486C775A534936496D68306448427A4F69387661573474644739306279357062793954644746305A57316C626E5176646A45694C434A7A64574A715A574E30496A706265794A755957316C496A6F6959574E745A53397A61473977496977695A476C6E5A584E30496A7037496D647064454E766257317064434936496A45324D7A6B314D324A6A4E7A4934597A4935596D51774E3255355A444D34596D4A6C4D47557A4D446C6D596A457A4D5745344D544569665831644C434A77636D566B61574E68644756556558426C496A6F6964584A754F6E42796232396D64476C6C636A70795A574E6C615842304F6E59784969776963484A6C5A476C6A5958526C496A7037496E4A6C6347397A61585276636E6B694F694A685932316C4C334E6F623341694C434A6A62323174615851694F6949784E6A4D354E544E69597A63794F474D794F574A6B4D44646C4F57517A4F474A695A54426C4D7A41355A6D49784D7A46684F44457849697769634746795A5735306379493657313073496E4A76623351694F694976596E56706247527A4C334E6F623341694C434A6D6157786C6379493657337369636E5675496A6F774C434A31636D6B694F694A6A59584A304C6E4235496977696347463061434936496D4E68636E517563486B694C434A6E6158524362473969496A6F695A6A68694E7A63774D7A59334E7A4D315A4451335A444D784D6A63304E574D7A5A54637A5A446B7A595467784E5464694D324D3059694973496D7870626D567A496A6F3566563073496E4E68636D6C6D496A7037496D52705A32567A6443493665794A7A614745794E5459694F694A6D4F546C6D4D3249794D7A4D344D7A553559574D795A574D325A4463354D6D59334D54566B595445794F44526C4E5463344E7A41345A4749354E54677A4E4467795A4455334D446B78597A646B595745304E444D32496E3073496E4E70656D55694F6A49304E7977695A57356A62325270626D63694F694A6E656D6C774B324A68633255324E434973496D4E76626E526C626E51694F694A494E484E4A5155464251554642515546424D565A50554646325130314352446C4C4B315A7453324A585247395052476C4B626C49775254526C555735744D47645559334A6B556C4E33624338354D47737861305A315A574A35646D563564546872546D6730516A5A6A537A4A7563475A4F4E304E795A306C4D616C4A4F65466846547A6C3055576C324D46704B5333705253324E74656C426854474E794D464A705245567561306C50566B785656454930636C5632624774515644567A535570745A466442536C4D334E477878656E6870546D466C596E685255574E7655444658613274686332355954545134536B644C4F5852305A456C7263555632546C5658646A644A55554E6957445A54564663346430786D546D4E4F55467056624468614D586F725A6C6C336546427A63446C42546D5A584D6B784D4D3046425155456966583139222C20227061796C6F616454797065223A20226170706C69636174696F6E2F766E642E696E2D746F746F2B6A736F6E222C20227369676E617475726573223A205B7B226B65796964223A202231613464366536393965623234346137336435373937313037336233363562373939373665613965663065323230333662343263666534353666643165356665222C2022736967223A202245474165722F4638595151756751336B514F59576E447A65346536527062732F30334B4A30384F774B5067437663575876332B465A5759616958385446365148453864674B624B4D2B484641794E5431466E4B6F43513D3D227D5D7D0A',NULL);
INSERT INTO "receipts" VALUES(2,1,'68a6ffe378b09eb9619839d9e96a2d6b1e07d8e3beef60ad69c6b923d9b7935e','fb5c71a24c73ae94ee928cbb0130575632c1dcfdf38ad1464e66f228a685ae0a','{"accepted": true, "code": "accepted", "reason": "1 of 1 result can verify a finding.", "id": "68a6ffe378b09eb9619839d9e96a2d6b1e07d8e3beef60ad69c6b923d9b7935e", "signer": "fb5c71a24c73ae94ee928cbb0130575632c1dcfdf38ad1464e66f228a685ae0a", "identity": {"issuer": "http://127.0.0.1:36213", "repository": "acme/shop", "repository_id": "41", "workflow": ".github/workflows/scan.yml", "ref": "refs/heads/main", "protected": null, "event": "pull_request", "run": "9001"}, "commit": "163953bc728c29bd07e9d38bbe0e309fb131a811", "tools": ["Bandit"], "results": 1, "usable": 1, "unusable": {}}',1.79827826534147977828e+09,X'7B227061796C6F6164223A202265794A6664486C775A534936496D68306448427A4F69387661573474644739306279357062793954644746305A57316C626E5176646A45694C434A7A64574A715A574E30496A706265794A755957316C496A6F6959574E745A53397A61473977496977695A476C6E5A584E30496A7037496D647064454E766257317064434936496A45324D7A6B314D324A6A4E7A4934597A4935596D51774E3255355A444D34596D4A6C4D47557A4D446C6D596A457A4D5745344D544569665831644C434A77636D566B61574E68644756556558426C496A6F6964584A754F6E42796232396D64476C6C636A70795A574E6C615842304F6E59784969776963484A6C5A476C6A5958526C496A7037496E4A6C6347397A61585276636E6B694F694A685932316C4C334E6F623341694C434A6A62323174615851694F6949784E6A4D354E544E69597A63794F474D794F574A6B4D44646C4F57517A4F474A695A54426C4D7A41355A6D49784D7A46684F44457849697769634746795A5735306379493657313073496E4A76623351694F694976596E56706247527A4C334E6F623341694C434A6D6157786C6379493657337369636E5675496A6F774C434A31636D6B694F694A6A59584A304C6E4235496977696347463061434936496D4E68636E517563486B694C434A6E6158524362473969496A6F695A6A68694E7A63774D7A59334E7A4D315A4451335A444D784D6A63304E574D7A5A54637A5A446B7A595467784E5464694D324D3059694973496D7870626D567A496A6F3566563073496E4E68636D6C6D496A7037496D52705A32567A6443493665794A7A614745794E5459694F694A6D4F546C6D4D3249794D7A4D344D7A553559574D795A574D325A4463354D6D59334D54566B595445794F44526C4E5463344E7A41345A4749354E54677A4E4467795A4455334D446B78597A646B595745304E444D32496E3073496E4E70656D55694F6A49304E7977695A57356A62325270626D63694F694A6E656D6C774B324A68633255324E434973496D4E76626E526C626E51694F694A494E484E4A5155464251554642515546424D565A50554646325130314352446C4C4B315A7453324A585247395052476C4B626C49775254526C555735744D47645559334A6B556C4E33624338354D47737861305A315A574A35646D563564546872546D6730516A5A6A537A4A7563475A4F4E304E795A306C4D616C4A4F65466846547A6C3055576C324D46704B5333705253324E74656C426854474E794D464A705245567561306C50566B785656454930636C5632624774515644567A535570745A466442536C4D334E477878656E6870546D466C596E685255574E7655444658613274686332355954545134536B644C4F5852305A456C7263555632546C5658646A644A55554E6957445A54564663346430786D546D4E4F55467056624468614D586F725A6C6C336546427A63446C42546D5A584D6B784D4D3046425155456966583139222C20227061796C6F616454797065223A20226170706C69636174696F6E2F766E642E696E2D746F746F2B6A736F6E222C20227369676E617475726573223A205B7B226B65796964223A20226F696463222C2022736967223A20225A586C4B61474A4859326C50615570545658704A4D55357053584E4A62585277576B4E4A4E6B6C74576E426A626B347753576C33615752496248644A616D39705532786B56556C754D43356C65557077597A4E4E61553970536D396B53464A3354326B34646B315553544E4D616B463154554D306545397154544A4E616B563653576C3361566C59566D744A616D3970595568534D474E4954545A4D65546C3359323035646C7075556E426157456C31576C686F61474A59516E4E61557A5671596A4977646D4D796147684E616C55795432705A4E466C55576D316162565636546E706F615531456247785A616D7379545652724E4531366247745056315531546D314665567045576D6C4E56315633546A4A524E467055546D6C6156315A74546D7043614670455754565A656C70705431524A656C704562476C4F656D7436546C645661557844536E425A57464670543270464D3039555A336C4F656D6435546D705663306C744E576C6161556B325456526A4E55394553544E5052456B7954554E33615670596148644A616D3934546E70724E453171597A524F56466B7854454E4B656D525853576C5061557035576C6843646B3974526D706956315632597A4A6F646D4E456348646B5633687A57444E4B62474E59566D786A4D31467054454E4B65567059516E5A6A4D6D7777596A4E4B4E556C7162326C5A56303530576C4D35656D46484F58644A61586470593231576432497A546E426B527A6C355A5659356346704453545A4A616C463453576C3361574E74566D314A616D39705932315762574E354F58646B5633687A544870464D3077794D57786A6257527353576C3361574E74566D31594D304A35596A4E5362466B7A556D786151306B325357316161474A49546D784A615864705A44493565574579576E4E694D32526D5932315762556C7162326C5A56303530576C4D35656D46484F58644D65545675595668536232525853585A6B4D6A6C3559544A616332497A5A48704D4D304978596B643364474E74566E686B56315A365A454D314E574A586545466A62565A7459336B356432525865484E4D656B557A5444497862474E745A47784A61586470595730356156677A5A485A6A62585274596B63354D31677A536D786161556B3253573147616D4A5856585A6A4D6D683259304D3464566F796244426853465A7054444E6B646D4E7464473169527A6B7A59336B35656C6B79526E564D626D7830596B564365567058576E704D4D6D687357566453656B77794D576868567A527054454E4B62475274566E566B526A6C315756637862456C7162326C6A53465A7A596B593565567059526A46615745347753576C3361574E75566E56594D6D787253577076615539555158644E55306F354C6C5235583368565232707556545134613168735A3352555431517A4D485A7557465A364C5777354C57785054306454593064775A6A5A5954544E6B526B6877616C5A52576E6F324D466873544538794F47644261314E4E54466831575549744D6B3578645574555347464E646D5272516B64545A6E56764D334A544E335A776556466B4F574A32636E647156307335546D56304D317075566C396A517A6C4A56484654636A525A4D32566E54586C324D6B6C72545734305A6C68364F576478536B3170526E527A546E5669626B4A50575845314C554650547A5535654556744D6A56745A566432566C4A4957544A6157453956626E6C435A6D466E6333644A4E6A684363555653576B52775A464E53546D4E7153335A474E324631575868545831465558326C584D307447636D34344F4567326357684265455A44643152715279316B566D464A5245745855455A314D57685053444A6A55456B78515578484D6A6331636D5A51623346596248644E587A4E4455305A50596B55305A5463744D46646F59574A5A51544D3259584E766244524F563046304D455A315A5549345656413354575A754C545A6855304E594D464E33536D566F56473132556E417A625739684C57737A64773D3D227D5D7D0A','{"kty": "RSA", "key_ops": ["verify"], "n": "tn9xCFn5lfd51QPnnyE7fwn9m5890FBgOSlXkQxQdn4VQqMaiBsEYJgW81_WPhgYlddZVeWFqxYju-At87DF9lYFxDKxCnxj_zhmsJegA8ud2DXV9zkyBhB1iTDD7WHL8tgbzNjIA8jREUrg6HQZKKZB-JVdZ1Ya0yRSEQLBeufAJRvzvuj4oYkSsvftfagt1apy2cV8U_hqjWxPOI-mbhNCoQh9gokKnoACJdLaa_uqOsDAPKBF9vx-tCIlrmPz7gMJUhxc8pBpZd-IlezmffV8o_Wcd49R61QdJegoAcFhZMv8YUASk6rsfkH8pqM0VMw2nJGYjKlWq3aHx6KJDw", "e": "AQAB", "kid": "first", "alg": "RS256", "use": "sig"}');
CREATE TABLE recollections (
	review_id TEXT NOT NULL, 
	findings JSON, 
	CONSTRAINT pk_recollections PRIMARY KEY (review_id), 
	CONSTRAINT fk_recollections_review_id FOREIGN KEY(review_id) REFERENCES reviews (id)
);
INSERT INTO "recollections" VALUES('451e30088f62834e6415cbdadb2b008a','[{"fingerprint": "baf8c8a34e5ac6ab366df92f11c34681", "id": "shell", "path": "cart.py", "title": "Shell", "tier": "GROUNDED", "severity": "critical", "disposition": "suppressed", "specialist": "security", "category": "command_injection", "duplicates": [], "dismissal": "not_a_bug", "inherited": null}, {"fingerprint": "d7e7964238874da5bd7592909dae5e13", "id": "twin", "path": "cart.py", "title": "Shell", "tier": "GROUNDED", "severity": "critical", "disposition": "suppressed", "specialist": "logic", "category": "command_injection", "duplicates": [], "dismissal": "not_a_bug", "inherited": null}, {"fingerprint": "b81e788260f20a9c4a85ee3f0cb73932", "id": "remark", "path": "cart.py", "title": "Reads twice", "tier": "GROUNDED", "severity": "info", "disposition": "posted", "specialist": null, "category": null, "duplicates": [], "dismissal": null, "inherited": null}, {"fingerprint": "45d49f0e6db5efb12cfbc9de8a213d7e", "id": "check-69ccfd002313", "path": "cart.py", "title": "Use log", "tier": "GROUNDED", "severity": "warning", "disposition": "posted", "specialist": "check:no-print", "category": null, "duplicates": [], "dismissal": null, "inherited": null}]');
INSERT INTO "recollections" VALUES('af9e5ad9bbc8d46cc02815495aaaada0','[{"fingerprint": "baf8c8a34e5ac6ab366df92f11c34681", "id": "shell", "path": "cart.py", "title": "Shell", "tier": "GROUNDED", "severity": "critical", "disposition": "suppressed", "specialist": "security", "category": "command_injection", "duplicates": [], "dismissal": null, "inherited": "not_a_bug"}, {"fingerprint": "b81e788260f20a9c4a85ee3f0cb73932", "id": "remark", "path": "cart.py", "title": "Reads twice", "tier": "GROUNDED", "severity": "warning", "disposition": "posted", "specialist": null, "category": null, "duplicates": [], "dismissal": null, "inherited": null}]');
INSERT INTO "recollections" VALUES('fd0c021849d2b412afeb4e2a074be908','[{"fingerprint": "b81e788260f20a9c4a85ee3f0cb73932", "id": "quoted", "path": "cart.py", "title": "Reads twice", "tier": "GROUNDED", "severity": "info", "disposition": "posted", "specialist": null, "category": null, "duplicates": [], "dismissal": null, "inherited": null}]');
CREATE TABLE repositories (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	url TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, organisation_id INTEGER, last_event BIGINT DEFAULT '0' NOT NULL, 
	CONSTRAINT pk_repositories PRIMARY KEY (id), 
	CONSTRAINT uq_repositories_name UNIQUE (name)
);
INSERT INTO "repositories" VALUES(1,'acme/shop','https://example.com/acme/shop.git',1.79823438615471911435e+09,NULL,0);
INSERT INTO "repositories" VALUES(2,'other/*','https://example.com/other/*.git',1.79828343596852254868e+09,NULL,0);
INSERT INTO "repositories" VALUES(3,'other/tools','https://example.com/other/tools.git',1.79828343631700730319e+09,2,7);
INSERT INTO "repositories" VALUES(4,'third/names','/srv/git/names.git',1.79851760125035691267e+09,NULL,3);
INSERT INTO "repositories" VALUES(5,'acme/billing','/srv/git/billing.git',1.79892100635141801833e+09,NULL,3);
CREATE TABLE reviews (
	id TEXT NOT NULL, 
	repository_id INTEGER NOT NULL, 
	head TEXT NOT NULL, 
	subject JSON NOT NULL, 
	rejected JSON NOT NULL, 
	warnings JSON NOT NULL, 
	grounded BOOLEAN NOT NULL, 
	failure JSON, 
	revision INTEGER NOT NULL, 
	created_at DOUBLE NOT NULL, change TEXT, ordinal INTEGER, tallied BOOLEAN DEFAULT 0 NOT NULL, roster JSON, 
	CONSTRAINT pk_reviews PRIMARY KEY (id), 
	CONSTRAINT fk_reviews_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id)
);
INSERT INTO "reviews" VALUES('c56fa9cc5eb224851bba9b8bbe398b41',1,'163953bc728c29bd07e9d38bbe0e309fb131a811','{"repository": "acme/shop", "head": "163953bc728c29bd07e9d38bbe0e309fb131a811", "change": "pr-1"}','[{"index": 5, "field": "path", "code": "required_field", "reason": "The finding at index 5 was rejected: it has no \"path\"."}]','["Left out of e51a458be429: unknown field \"tier\"."]',1,NULL,5,1.79823438622110867496e+09,'pr-1',1,0,NULL);
INSERT INTO "reviews" VALUES('d4cd78528d1e64f7936a20735289d184',1,'163953bc728c29bd07e9d38bbe0e309fb131a811','{"repository": "acme/shop", "head": "163953bc728c29bd07e9d38bbe0e309fb131a811"}','[]','[]',1,NULL,3,1.7982343873187806606e+09,NULL,NULL,0,NULL);
INSERT INTO "reviews" VALUES('451e30088f62834e6415cbdadb2b008a',1,'a16896fe0f3e6f1bb4771a66fb89f9a98d32c768','{"repository": "acme/shop", "head": "a16896fe0f3e6f1bb4771a66fb89f9a98d32c768", "base": "903574dad8f3003414217f4ed7fd7ff831b14805", "change": "pr-2"}','[]','[]',1,NULL,2,1.79828028839825129507e+09,'pr-2',1,1,NULL);
INSERT INTO "reviews" VALUES('af9e5ad9bbc8d46cc02815495aaaada0',1,'839ff3edd7251b0f250cd1dd7ce61078f72ee474','{"repository": "acme/shop", "head": "839ff3edd7251b0f250cd1dd7ce61078f72ee474", "base": "903574dad8f3003414217f4ed7fd7ff831b14805", "change": "pr-2"}','[]','[]',1,NULL,1,1.79828028860233068465e+09,'pr-2',2,1,NULL);
INSERT INTO "reviews" VALUES('fd0c021849d2b412afeb4e2a074be908',3,'e727d6e7c9a445e00b441a7f426a072622d35d48','{"repository": "other/tools", "head": "e727d6e7c9a445e00b441a7f426a072622d35d48"}','[]','[]',1,NULL,1,1.79828343820969319341e+09,NULL,NULL,1,NULL);
INSERT INTO "reviews" VALUES('51e8d2735f772b58f5a6d7fd06ee3bf3',3,'8ab57edfd141ebe537bc2c14d2b61f1e9324fb65','{"repository": "other/tools", "head": "8ab57edfd141ebe537bc2c14d2b61f1e9324fb65"}','[]','[]',1,NULL,3,1.79829019120121717453e+09,NULL,NULL,0,'[{"name": "logic", "area": null, "output_file": "logic.md", "report": "present", "missing_sections": ["Tests"], "seal": {"status": "valid", "fault": null, "findings": 1, "confidence": 0.9}, "files_claimed": null, "files_read": null, "skipped": [], "self_review": "none", "withdrawn": 0, "unread": []}, {"name": "security", "area": null, "output_file": "security.md", "report": "missing", "missing_sections": [], "seal": null, "files_claimed": null, "files_read": null, "skipped": [], "self_review": "none", "withdrawn": 0, "unread": []}]');
INSERT INTO "reviews" VALUES('bd7f994d988d8fe06cfddab200d262ee',4,'2137b5f3c2faa790419e73e92fc4d56c079baa88','{"repository": "third/names", "head": "2137b5f3c2faa790419e73e92fc4d56c079baa88"}','[]','[]',1,NULL,2,1.79851760126563453676e+09,NULL,NULL,0,NULL);
INSERT INTO "reviews" VALUES('e2548e06578fbb17564d0931847d53d7',5,'2634df8466ba8342e014f4e94450679cd69ae3d3','{"repository": "acme/billing", "head": "2634df8466ba8342e014f4e94450679cd69ae3d3"}','[]','[]',1,NULL,2,1.79892100636217498778e+09,NULL,NULL,0,NULL);
CREATE TABLE revocations (
	signer TEXT NOT NULL, 
	reason TEXT, 
	created_at DOUBLE NOT NULL, 
	CONSTRAINT pk_revocations PRIMARY KEY (signer)
);
INSERT INTO "revocations" VALUES('1a4d6e699eb244a73d57971073b365b79976ea9ef0e22036b42cfe456fd1e5fe','leaked',1.79827826555768227577e+09);
CREATE TABLE samples (
	repository_id INTEGER NOT NULL, 
	fingerprint TEXT NOT NULL, 
	sample JSON NOT NULL, 
	CONSTRAINT pk_samples PRIMARY KEY (repository_id, fingerprint), 
	CONSTRAINT fk_samples_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id)
);
INSERT INTO "samples" VALUES(1,'baf8c8a34e5ac6ab366df92f11c34681','{"tier": "GROUNDED", "category": "command_injection", "specialists": {"security": "not_a_bug"}, "dismissal": "not_a_bug"}');
INSERT INTO "samples" VALUES(1,'d7e7964238874da5bd7592909dae5e13','{"tier": "GROUNDED", "category": "command_injection", "specialists": {"logic": "not_a_bug"}, "dismissal": "not_a_bug"}');
INSERT INTO "samples" VALUES(1,'b81e788260f20a9c4a85ee3f0cb73932','{"tier": "GROUNDED", "category": null, "specialists": {"": null}, "dismissal": null}');
INSERT INTO "samples" VALUES(1,'45d49f0e6db5efb12cfbc9de8a213d7e','{"tier": "GROUNDED", "category": null, "specialists": {"check:no-print": null}, "dismissal": null}');
INSERT INTO "samples" VALUES(3,'baf8c8a34e5ac6ab366df92f11c34681','{"tier": "GROUNDED", "category": "command_injection", "specialists": {"": null}, "dismissal": null}');
INSERT INTO "samples" VALUES(3,'b81e788260f20a9c4a85ee3f0cb73932','{"tier": "GROUNDED", "category": null, "specialists": {"": null}, "dismissal": null}');
CREATE TABLE signers (
	repository_id INTEGER NOT NULL, 
	signer TEXT NOT NULL, 
	definition TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	retired_at DOUBLE, 
	CONSTRAINT pk_signers PRIMARY KEY (repository_id, signer), 
	CONSTRAINT fk_signers_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id)
);
INSERT INTO "signers" VALUES(1,'1a4d6e699eb244a73d57971073b365b79976ea9ef0e22036b42cfe456fd1e5fe','-----BEGIN PUBLIC KEY-----
MCowBQYDK2VwAyEAl+LMJABQUFOyIuFp+vaM4TRHfdd6W1Muu/m/fg8MA+Y=
-----END PUBLIC KEY-----
',1.79823438616837501529e+09,1.79827826555597662921e+09);
INSERT INTO "signers" VALUES(1,'fb5c71a24c73ae94ee928cbb0130575632c1dcfdf38ad1464e66f228a685ae0a','{"audience": "https://prooftier.example.com", "issuer": "http://127.0.0.1:36213", "ref": "refs/heads/main", "repository": "acme/shop", "workflow": ".github/workflows/scan.yml"}',1.79827826519108247751e+09,NULL);
CREATE TABLE tokens (
	id INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	scopes JSON NOT NULL, 
	repository_id INTEGER, 
	created_at DOUBLE NOT NULL, name TEXT, expires_at DOUBLE, revoked_at DOUBLE, 
	CONSTRAINT pk_tokens PRIMARY KEY (id), 
	CONSTRAINT fk_tokens_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id), 
	CONSTRAINT uq_tokens_digest UNIQUE (digest)
);
INSERT INTO "tokens" VALUES(1,'9ae9d5574fea353e112ef475d0f908be442da935ba283c1d97b087e923cdab82','["read"]',1,1.79823438735448217396e+09,NULL,NULL,NULL);
INSERT INTO "tokens" VALUES(2,'56390f517c88b3cc329c4f0a58b764798f08ca3287a7079c136d7ba7769a0f29','["read"]',NULL,1.79828343934007477762e+09,'old-ci',NULL,1.79828343936537027357e+09);
CREATE TABLE tombstones (
	review_id TEXT NOT NULL, 
	repository_id INTEGER NOT NULL, 
	created_at DOUBLE NOT NULL, 
	CONSTRAINT pk_tombstones PRIMARY KEY (review_id), 
	CONSTRAINT fk_tombstones_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id)
);
INSERT INTO "tombstones" VALUES('71036d8292dac0a5631708aa97500bf2',3,1.79828343891292166713e+09);
CREATE TABLE totals (
	repository_id INTEGER NOT NULL, 
	measure TEXT NOT NULL, 
	dimension TEXT NOT NULL, 
	name TEXT NOT NULL, 
	total BIGINT NOT NULL, 
	CONSTRAINT pk_totals PRIMARY KEY (repository_id, measure, dimension, name), 
	CONSTRAINT fk_totals_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id)
);
INSERT INTO "totals" VALUES(1,'reviews','status','counted',2);
INSERT INTO "totals" VALUES(1,'findings','tier','GROUNDED',6);
INSERT INTO "totals" VALUES(1,'findings','disposition','posted',3);
INSERT INTO "totals" VALUES(1,'findings','disposition','merged',0);
INSERT INTO "totals" VALUES(1,'raised','overall','',4);
INSERT INTO "totals" VALUES(1,'raised','category','command_injection',2);
INSERT INTO "totals" VALUES(1,'raised','tier','GROUNDED',4);
INSERT INTO "totals" VALUES(1,'raised','specialist','security',1);
INSERT INTO "totals" VALUES(1,'raised','specialist','logic',1);
INSERT INTO "totals" VALUES(1,'raised','category','',2);
INSERT INTO "totals" VALUES(1,'raised','specialist','',1);
INSERT INTO "totals" VALUES(1,'raised','specialist','check:no-print',1);
INSERT INTO "totals" VALUES(1,'findings','disposition','suppressed',3);
INSERT INTO "totals" VALUES(1,'dismissed','overall','',2);
INSERT INTO "totals" VALUES(1,'false','overall','',2);
INSERT INTO "totals" VALUES(1,'dismissed','category','command_injection',2);
INSERT INTO "totals" VALUES(1,'false','category','command_injection',2);
INSERT INTO "totals" VALUES(1,'dismissed','tier','GROUNDED',2);
INSERT INTO "totals" VALUES(1,'false','tier','GROUNDED',2);
INSERT INTO "totals" VALUES(1,'dismissed','specialist','security',1);
INSERT INTO "totals" VALUES(1,'false','specialist','security',1);
INSERT INTO "totals" VALUES(1,'dismissed','reason','not_a_bug',2);
INSERT INTO "totals" VALUES(1,'dismissed','specialist','logic',1);
INSERT INTO "totals" VALUES(1,'false','specialist','logic',1);
INSERT INTO "totals" VALUES(3,'reviews','status','counted',1);
INSERT INTO "totals" VALUES(3,'findings','tier','GROUNDED',1);
INSERT INTO "totals" VALUES(3,'findings','disposition','posted',1);
INSERT INTO "totals" VALUES(3,'raised','overall','',2);
INSERT INTO "totals" VALUES(3,'raised','category','command_injection',1);
INSERT INTO "totals" VALUES(3,'raised','tier','GROUNDED',2);
INSERT INTO "totals" VALUES(3,'raised','specialist','',2);
INSERT INTO "totals" VALUES(3,'raised','category','',1);
CREATE TABLE turns (
	queue TEXT NOT NULL, 
	repository_id INTEGER NOT NULL, 
	CONSTRAINT pk_turns PRIMARY KEY (queue)
);
INSERT INTO "turns" VALUES('reviews',5);
INSERT INTO "turns" VALUES('probes',5);
INSERT INTO "turns" VALUES('challenges',3);
INSERT INTO "turns" VALUES('searches',4);
INSERT INTO "turns" VALUES('installs',5);
CREATE TABLE witnesses (
	id INTEGER NOT NULL, 
	review_id TEXT NOT NULL, 
	finding_id TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	tier TEXT NOT NULL, 
	step TEXT NOT NULL, 
	outcome TEXT NOT NULL, 
	code TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	evidence JSON NOT NULL, 
	created_at DOUBLE NOT NULL, 
	CONSTRAINT pk_witnesses PRIMARY KEY (id), 
	CONSTRAINT fk_witnesses_review_id FOREIGN KEY(review_id, finding_id) REFERENCES findings (review_id, id), 
	CONSTRAINT uq_witnesses_review_id_finding_id_digest UNIQUE (review_id, finding_id, digest)
);
INSERT INTO "witnesses" VALUES(1,'c56fa9cc5eb224851bba9b8bbe398b41','invented','3afd4714fe1e8d59bbdfc61bdf83de28d0cae8fbbe806feb35809951b512ba28','MODEL','grounding','unmatched','nothing_near','Nothing in cart.py is like the quote; it may be prose, output or another commit''s code.','{}',1.7982343863487062454e+09);
INSERT INTO "witnesses" VALUES(2,'c56fa9cc5eb224851bba9b8bbe398b41','quoted','5d9a13f286143903594671fe050b2abe14744bf387641a74f00cacce0c51432f','GROUNDED','grounding','matched','quote_found','Quote found at line 5.','{"text": "    return sum(prices) / len(prices)", "blob": "f8b770367735d47d312745c3e73d93a8157b3c4b"}',1.7982343863487062454e+09);
INSERT INTO "witnesses" VALUES(3,'c56fa9cc5eb224851bba9b8bbe398b41','probed','5d9a13f286143903594671fe050b2abe14744bf387641a74f00cacce0c51432f','GROUNDED','grounding','matched','quote_found','Quote found at line 5.','{"text": "    return sum(prices) / len(prices)", "blob": "f8b770367735d47d312745c3e73d93a8157b3c4b"}',1.7982343863487062454e+09);
INSERT INTO "witnesses" VALUES(4,'c56fa9cc5eb224851bba9b8bbe398b41','scanned','f02261b90cbdc4df54b555e78ac335698d723e988a764dc6cca88257f289e6e8','GROUNDED','grounding','matched','quote_found','Quote found at line 9.','{"text": "    return subprocess.call(command, shell=True)", "blob": "f8b770367735d47d312745c3e73d93a8157b3c4b"}',1.7982343863487062454e+09);
INSERT INTO "witnesses" VALUES(5,'c56fa9cc5eb224851bba9b8bbe398b41','e51a458be429','7eecc5a9630c0b56d27904075cab8c8ff9ead7ce4de04b8ba27ae8bafd05eee0','MODEL','grounding','not_found','no_such_file','The repository has no file gone.py; check the path and the commit.','{}',1.7982343863487062454e+09);
INSERT INTO "witnesses" VALUES(6,'c56fa9cc5eb224851bba9b8bbe398b41','probed','959c8d8f6c847349fe8b0665f64c2b5056c01a4082c6afa7648df9f752fe232a','REPRODUCED','reproduction','reproduced','reproduced','The probe raised ZeroDivisionError (division by zero) at cart.py:5 in 3 of 3 runs, and not with line 5 knocked out.','{"evidence_version": 1, "backend": "docker", "image": "prooftier-sandbox-python", "image_digest": "sha256:5a7a86385397d86c956d2370d9a62fbb24088391186a7e01dd2fadf5a10307b3", "runtime": "Python 3.11.2", "tree_digest": "f76a4681b5a18bd1b3de9289d7bec736c1b9d2f6", "place": {"path": "cart.py", "line": 5, "end_line": 5, "side": "RIGHT"}, "probe": {"script": "import cart\ncart.mean([])", "expect": {"raises": "ZeroDivisionError"}, "language": "python", "timeout": 10.0, "workdir": "."}, "observed": "raised ZeroDivisionError (division by zero) at cart.py:5", "site": {"path": "cart.py", "line": 5}, "runs": [{"observed": "raised ZeroDivisionError (division by zero) at cart.py:5", "exit_status": 1, "signal": null, "limit": null, "exception": {"name": "ZeroDivisionError", "message": "division by zero"}, "cited_line_ran": true, "stdout": {"text": "", "bytes": 0, "cut": false}, "stderr": {"text": "Traceback (most recent call last):\n  File \"<probe>\", line 2, in <module>\n  File \"/sealed/repository/cart.py\", line 5, in mean\n    return sum(prices) / len(prices)\n           ~~~~~~~~~~~~^~~~~~~~~~~~~\nZeroDivisionError: division by zero\n", "bytes": 236, "cut": false}, "seed": 1, "seconds": 0.044}, {"observed": "raised ZeroDivisionError (division by zero) at cart.py:5", "exit_status": 1, "signal": null, "limit": null, "exception": {"name": "ZeroDivisionError", "message": "division by zero"}, "cited_line_ran": true, "stdout": {"text": "", "bytes": 0, "cut": false}, "stderr": {"text": "Traceback (most recent call last):\n  File \"<probe>\", line 2, in <module>\n  File \"/sealed/repository/cart.py\", line 5, in mean\n    return sum(prices) / len(prices)\n           ~~~~~~~~~~~~^~~~~~~~~~~~~\nZeroDivisionError: division by zero\n", "bytes": 236, "cut": false}, "seed": 2, "seconds": 0.047}, {"observed": "raised ZeroDivisionError (division by zero) at cart.py:5", "exit_status": 1, "signal": null, "limit": null, "exception": {"name": "ZeroDivisionError", "message": "division by zero"}, "cited_line_ran": true, "stdout": {"text": "", "bytes": 0, "cut": false}, "stderr": {"text": "Traceback (most recent call last):\n  File \"<probe>\", line 2, in <module>\n  File \"/sealed/repository/cart.py\", line 5, in mean\n    return sum(prices) / len(prices)\n           ~~~~~~~~~~~~^~~~~~~~~~~~~\nZeroDivisionError: division by zero\n", "bytes": 236, "cut": false}, "seed": 3, "seconds": 0.047}], "controls": [{"control": "knock_out", "observed": "ended normally and printed nothing", "exit_status": 0, "signal": null, "limit": null, "exception": null, "cited_line_ran": true, "stdout": {"text": "", "bytes": 0, "cut": false}, "stderr": {"text": "", "bytes": 0, "cut": false}, "seed": 1, "seconds": 0.05}]}',1.79823438728668308253e+09);
INSERT INTO "witnesses" VALUES(7,'c56fa9cc5eb224851bba9b8bbe398b41','invented','24300caeb035e0b714c543bc0281a24db8e81b746269dc5c897f6e043bead2bf','MODEL','verification','no_match','anchor_uncertain','The finding''s place is not certain; quote the code exactly and cite its line.','{"receipt": "68a6ffe378b09eb9619839d9e96a2d6b1e07d8e3beef60ad69c6b923d9b7935e"}',1.79823438730210399634e+09);
INSERT INTO "witnesses" VALUES(8,'c56fa9cc5eb224851bba9b8bbe398b41','quoted','3e675c11618ed0e1cb89fbf3db43239d35531b049ff22413fee6b03836969ddd','MODEL','verification','no_match','no_result_on_lines','The scan has no result on line 5 of cart.py.','{"receipt": "68a6ffe378b09eb9619839d9e96a2d6b1e07d8e3beef60ad69c6b923d9b7935e"}',1.79823438730210399634e+09);
INSERT INTO "witnesses" VALUES(9,'c56fa9cc5eb224851bba9b8bbe398b41','probed','3e675c11618ed0e1cb89fbf3db43239d35531b049ff22413fee6b03836969ddd','MODEL','verification','no_match','no_result_on_lines','The scan has no result on line 5 of cart.py.','{"receipt": "68a6ffe378b09eb9619839d9e96a2d6b1e07d8e3beef60ad69c6b923d9b7935e"}',1.79823438730210399634e+09);
INSERT INTO "witnesses" VALUES(10,'c56fa9cc5eb224851bba9b8bbe398b41','scanned','87e1577c948e30651721b8df88f1b963a388d9b8642f378f97f2f2fee3dad267','VERIFIED','verification','verified','verified','Bandit B602 reports command injection at line 9 of cart.py in a scan of 163953bc728c signed by key 1a4d6e699eb2.','{"receipt": "68a6ffe378b09eb9619839d9e96a2d6b1e07d8e3beef60ad69c6b923d9b7935e", "signer": "1a4d6e699eb244a73d57971073b365b79976ea9ef0e22036b42cfe456fd1e5fe", "repository": "acme/shop", "commit": "163953bc728c29bd07e9d38bbe0e309fb131a811", "tool": "Bandit", "tool_version": null, "rule": "B602", "kind": "command_injection", "agreement": "kind", "place": "anchor", "path": "cart.py", "blob": "f8b770367735d47d312745c3e73d93a8157b3c4b", "line": 9, "end_line": 9, "message": "shell=True"}',1.79823438730210399634e+09);
INSERT INTO "witnesses" VALUES(11,'d4cd78528d1e64f7936a20735289d184','scanned','f02261b90cbdc4df54b555e78ac335698d723e988a764dc6cca88257f289e6e8','GROUNDED','grounding','matched','quote_found','Quote found at line 9.','{"text": "    return subprocess.call(command, shell=True)", "blob": "f8b770367735d47d312745c3e73d93a8157b3c4b"}',1.79823438734145474434e+09);
INSERT INTO "witnesses" VALUES(12,'c56fa9cc5eb224851bba9b8bbe398b41','scanned','0d6f181ce7dc92c510dece8485ef5a8a5d4b7ae3825b6ecafd9329d7570405be','VERIFIED','verification','verified','verified','Bandit B602 reports command injection at line 9 of cart.py in a scan of 163953bc728c signed by workflow .github/workflows/scan.yml@refs/heads/main of acme/shop.','{"receipt": "68a6ffe378b09eb9619839d9e96a2d6b1e07d8e3beef60ad69c6b923d9b7935e", "signer": "fb5c71a24c73ae94ee928cbb0130575632c1dcfdf38ad1464e66f228a685ae0a", "identity": {"issuer": "http://127.0.0.1:36213", "repository": "acme/shop", "repository_id": "41", "workflow": ".github/workflows/scan.yml", "ref": "refs/heads/main", "protected": null, "event": "pull_request", "run": "9001"}, "repository": "acme/shop", "commit": "163953bc728c29bd07e9d38bbe0e309fb131a811", "tool": "Bandit", "tool_version": null, "rule": "B602", "kind": "command_injection", "agreement": "kind", "place": "anchor", "path": "cart.py", "blob": "f8b770367735d47d312745c3e73d93a8157b3c4b", "line": 9, "end_line": 9, "message": "shell=True", "result": "/runs/0/results/0", "end": null, "other_end": null, "shared_source": false}',1.79827826557646822929e+09);
INSERT INTO "witnesses" VALUES(13,'451e30088f62834e6415cbdadb2b008a','shell','341ae560da40e3e700442d8237754349d2fb19e2b2cd2ee39cc78df420131617','GROUNDED','grounding','matched','quote_found','Quote found at line 9.','{"text": "    return subprocess.call(command, shell=True)", "blob": "5ccf6c597827d4da400976a09a318936396dbd8c"}',1.79828028853285169603e+09);
INSERT INTO "witnesses" VALUES(14,'451e30088f62834e6415cbdadb2b008a','twin','d6738d237064c4cffc6634919029f5fb9cd416e4ed684edd49a10285b3074e46','GROUNDED','grounding','matched','quote_found','Quote found at line 8.','{"text": "def ship(command):", "blob": "5ccf6c597827d4da400976a09a318936396dbd8c"}',1.79828028853285169603e+09);
INSERT INTO "witnesses" VALUES(15,'451e30088f62834e6415cbdadb2b008a','remark','1fa06e41ded703b608ac475f7a7fb061c3f4ef607eecc97a1c0d25024b25bbf5','GROUNDED','grounding','matched','quote_found','Quote found at line 5.','{"text": "    return sum(prices) / len(prices)", "blob": "5ccf6c597827d4da400976a09a318936396dbd8c"}',1.79828028853285169603e+09);
INSERT INTO "witnesses" VALUES(16,'451e30088f62834e6415cbdadb2b008a','check-69ccfd002313','23119648a1e4a07bcb6526df919e60cb4c5bfdf96517c2768eea1b5eec431d30','GROUNDED','grounding','matched','check_matched','The check `no-print` matches the code that the change adds at line 10.','{"text": "print(1)", "blob": "5ccf6c597827d4da400976a09a318936396dbd8c", "check": "no-print"}',1.79828028853285169603e+09);
INSERT INTO "witnesses" VALUES(17,'af9e5ad9bbc8d46cc02815495aaaada0','shell','052ccc6f2f79aad773bb84c215679bf2c8cfbb6969fb36eb2029e9c8d6894733','GROUNDED','grounding','matched','quote_found','Quote found at line 10.','{"text": "    return subprocess.call(command, shell=True)", "blob": "7a254b25def88b853df16ae4674f141bf1f1a3b4"}',1.79828028864540529255e+09);
INSERT INTO "witnesses" VALUES(18,'af9e5ad9bbc8d46cc02815495aaaada0','remark','e100f2de0c289615b3f6817c147d9f6a13d8db790cc54ce1ab09df1e41e4b377','GROUNDED','grounding','matched','quote_found','Quote found at line 6, 1 line below the cited line.','{"text": "    return sum(prices) / len(prices)", "blob": "7a254b25def88b853df16ae4674f141bf1f1a3b4"}',1.79828028864540529255e+09);
INSERT INTO "witnesses" VALUES(20,'fd0c021849d2b412afeb4e2a074be908','quoted','5d9a13f286143903594671fe050b2abe14744bf387641a74f00cacce0c51432f','GROUNDED','grounding','matched','quote_found','Quote found at line 5.','{"text": "    return sum(prices) / len(prices)", "blob": "f8b770367735d47d312745c3e73d93a8157b3c4b"}',1.7982834384987461567e+09);
INSERT INTO "witnesses" VALUES(21,'51e8d2735f772b58f5a6d7fd06ee3bf3','shell','f02261b90cbdc4df54b555e78ac335698d723e988a764dc6cca88257f289e6e8','GROUNDED','grounding','matched','quote_found','Quote found at line 9.','{"text": "    return subprocess.call(command, shell=True)", "blob": "f8b770367735d47d312745c3e73d93a8157b3c4b"}',1.7982901912509908676e+09);
INSERT INTO "witnesses" VALUES(22,'51e8d2735f772b58f5a6d7fd06ee3bf3','2fb418584c78','5d9a13f286143903594671fe050b2abe14744bf387641a74f00cacce0c51432f','GROUNDED','grounding','matched','quote_found','Quote found at line 5.','{"text": "    return sum(prices) / len(prices)", "blob": "f8b770367735d47d312745c3e73d93a8157b3c4b"}',1.7982901912509908676e+09);
INSERT INTO "witnesses" VALUES(23,'51e8d2735f772b58f5a6d7fd06ee3bf3','2fb418584c78','f779a9cf4b5be382a94053a6976895e445247c8032075d69c4c56606fcc86710','MODEL','challenge','upheld','upheld','The challenger found nothing against it.','{"model": "small-model", "call": 1, "tokens": 100, "next": {"batch": 1, "without": [], "failures": 0, "wait": 0, "halt": null}, "argument": "So the code says.", "probe": {"script": "import cart\ncart.mean([])", "expect": {"raises": "ZeroDivisionError"}, "language": "python", "timeout": 10.0, "workdir": "."}}',1.7982901915154013634e+09);
INSERT INTO "witnesses" VALUES(24,'51e8d2735f772b58f5a6d7fd06ee3bf3','shell','4c276f435c20f768779f34fa32a44acf8450107a072bc963df555d8d3050c309','MODEL','challenge','put_off','cut_short','The reply was cut before this answer; raise PROOFTIER_CHALLENGER_REPLY_TOKENS.','{"model": "small-model", "call": 1, "tokens": 100, "next": {"batch": 1, "without": [], "failures": 0, "wait": 0, "halt": null}}',1.7982901915154013634e+09);
INSERT INTO "witnesses" VALUES(25,'51e8d2735f772b58f5a6d7fd06ee3bf3','2fb418584c78','a80f9a9cf61e4cebde48f808656f6b843f9f74dffe7b45ff59cf2cb9aeb7c704','REPRODUCED','reproduction','reproduced','reproduced','The probe raised ZeroDivisionError (division by zero) at cart.py:5 in 3 of 3 runs, and not with line 5 knocked out.','{"evidence_version": 1, "backend": "docker", "image": "prooftier-sandbox-python", "image_digest": "sha256:cab095a4cce44753fb6c69cb4ad8a86568dae5c267e4c6130a767c0247e500a4", "image_folder": ".", "runtime": "Python 3.11.2", "tree_digest": "f76a4681b5a18bd1b3de9289d7bec736c1b9d2f6", "base_digest": null, "place": {"path": "cart.py", "line": 5, "end_line": 5, "side": "RIGHT"}, "probe": {"script": "import cart\ncart.mean([])", "expect": {"raises": "ZeroDivisionError"}, "language": "python", "timeout": 10.0, "workdir": "."}, "observed": "raised ZeroDivisionError (division by zero) at cart.py:5", "site": {"path": "cart.py", "line": 5}, "runs": [{"observed": "raised ZeroDivisionError (division by zero) at cart.py:5", "exit_status": 1, "signal": null, "limit": null, "exception": {"name": "ZeroDivisionError", "message": "division by zero"}, "returned": null, "cited_line_ran": true, "stdout": {"text": "", "bytes": 0, "cut": false}, "stderr": {"text": "Traceback (most recent call last):\n  File \"<probe>\", line 2, in <module>\n  File \"/sealed/repository/cart.py\", line 5, in mean\n    return sum(prices) / len(prices)\n           ~~~~~~~~~~~~^~~~~~~~~~~~~\nZeroDivisionError: division by zero\n", "bytes": 236, "cut": false}, "seed": 1, "seconds": 0.039}, {"observed": "raised ZeroDivisionError (division by zero) at cart.py:5", "exit_status": 1, "signal": null, "limit": null, "exception": {"name": "ZeroDivisionError", "message": "division by zero"}, "returned": null, "cited_line_ran": true, "stdout": {"text": "", "bytes": 0, "cut": false}, "stderr": {"text": "Traceback (most recent call last):\n  File \"<probe>\", line 2, in <module>\n  File \"/sealed/repository/cart.py\", line 5, in mean\n    return sum(prices) / len(prices)\n           ~~~~~~~~~~~~^~~~~~~~~~~~~\nZeroDivisionError: division by zero\n", "bytes": 236, "cut": false}, "seed": 2, "seconds": 0.034}, {"observed": "raised ZeroDivisionError (division by zero) at cart.py:5", "exit_status": 1, "signal": null, "limit": null, "exception": {"name": "ZeroDivisionError", "message": "division by zero"}, "returned": null, "cited_line_ran": true, "stdout": {"text": "", "bytes": 0, "cut": false}, "stderr": {"text": "Traceback (most recent call last):\n  File \"<probe>\", line 2, in <module>\n  File \"/sealed/repository/cart.py\", line 5, in mean\n    return sum(prices) / len(prices)\n           ~~~~~~~~~~~~^~~~~~~~~~~~~\nZeroDivisionError: division by zero\n", "bytes": 236, "cut": false}, "seed": 3, "seconds": 0.033}], "controls": [{"control": "knock_out", "observed": "ended normally and printed nothing", "exit_status": 0, "signal": null, "limit": null, "exception": null, "returned": null, "cited_line_ran": true, "stdout": {"text": "", "bytes": 0, "cut": false}, "stderr": {"text": "", "bytes": 0, "cut": false}, "seed": 1, "seconds": 0.028}], "fix": null, "origin": null, "written_by": "challenger"}',1.79829019196562910074e+09);
INSERT INTO "witnesses" VALUES(26,'bd7f994d988d8fe06cfddab200d262ee','named','354400ac7536c02ae0e5919ce665462ff406127c7a7f3d66316ca33f4d331f52','GROUNDED','grounding','matched','quote_found','Quote found at line 2.','{"text": "    return name[0]", "blob": "07bc0ced2cbf83dbe36907d0a1f409e04c8bef78"}',1.7985176014046270847e+09);
INSERT INTO "witnesses" VALUES(27,'bd7f994d988d8fe06cfddab200d262ee','false','1d6e73b2645cd8357cca1ffe5efeb48cc19b841c446c5c02a4c9745377dadc10','GROUNDED','grounding','matched','quote_found','Quote found at line 6.','{"text": "    return name[:1]", "blob": "07bc0ced2cbf83dbe36907d0a1f409e04c8bef78"}',1.7985176014046270847e+09);
INSERT INTO "witnesses" VALUES(28,'bd7f994d988d8fe06cfddab200d262ee','named','5e2a184f487b17e23026c2e0dee901bceef2591ac57ba41822fae195d5b3d98f','REPRODUCED','reproduction','reproduced','reproduced','The probe raised IndexError (string index out of range) at names.py:2 in 3 of 3 runs, and not with line 2 knocked out.','{"evidence_version": 1, "backend": "docker", "image": "prooftier-sandbox-python", "image_digest": "sha256:909c018f58cd7401b56a24215653fef76dbf53be55a8bee6e9decb8b7f027737", "image_folder": ".", "runtime": "Python 3.11.2", "tree_digest": "fd8c7903252f55c882c6777e1bbcdd3d264621bd", "base_digest": null, "place": {"path": "names.py", "line": 2, "end_line": 2, "side": "RIGHT"}, "probe": {"script": "from names import initial; initial('''')", "expect": {"raises": "IndexError"}, "language": "python", "timeout": 10.0, "workdir": "."}, "observed": "raised IndexError (string index out of range) at names.py:2", "site": {"path": "names.py", "line": 2}, "runs": [{"observed": "raised IndexError (string index out of range) at names.py:2", "exit_status": 1, "signal": null, "limit": null, "exception": {"name": "IndexError", "message": "string index out of range"}, "returned": null, "cited_line_ran": true, "stdout": {"text": "", "bytes": 0, "cut": false}, "stderr": {"text": "Traceback (most recent call last):\n  File \"<probe>\", line 1, in <module>\n  File \"/sealed/repository/names.py\", line 2, in initial\n    return name[0]\n           ~~~~^^^\nIndexError: string index out of range\n", "bytes": 206, "cut": false}, "seed": 1, "seconds": 0.035}, {"observed": "raised IndexError (string index out of range) at names.py:2", "exit_status": 1, "signal": null, "limit": null, "exception": {"name": "IndexError", "message": "string index out of range"}, "returned": null, "cited_line_ran": true, "stdout": {"text": "", "bytes": 0, "cut": false}, "stderr": {"text": "Traceback (most recent call last):\n  File \"<probe>\", line 1, in <module>\n  File \"/sealed/repository/names.py\", line 2, in initial\n    return name[0]\n           ~~~~^^^\nIndexError: string index out of range\n", "bytes": 206, "cut": false}, "seed": 2, "seconds": 0.034}, {"observed": "raised IndexError (string index out of range) at names.py:2", "exit_status": 1, "signal": null, "limit": null, "exception": {"name": "IndexError", "message": "string index out of range"}, "returned": null, "cited_line_ran": true, "stdout": {"text": "", "bytes": 0, "cut": false}, "stderr": {"text": "Traceback (most recent call last):\n  File \"<probe>\", line 1, in <module>\n  File \"/sealed/repository/names.py\", line 2, in initial\n    return name[0]\n           ~~~~^^^\nIndexError: string index out of range\n", "bytes": 206, "cut": false}, "seed": 3, "seconds": 0.034}], "controls": [{"control": "knock_out", "observed": "ended normally and printed nothing", "exit_status": 0, "signal": null, "limit": null, "exception": null, "returned": null, "cited_line_ran": true, "stdout": {"text": "", "bytes": 0, "cut": false}, "stderr": {"text": "", "bytes": 0, "cut": false}, "seed": 1, "seconds": 0.044}], "fix": null, "origin": null, "search": {"seed": 1, "budget": 10, "seconds": 0.01, "calls": 14, "reached": 14, "excused": 0, "entry_points": ["initial"]}, "written_by": "search", "unasked": true}',1.79851760422254395481e+09);
INSERT INTO "witnesses" VALUES(29,'e2548e06578fbb17564d0931847d53d7','taxed','69312b606852a23df0fbb0e79131ea9b85cadcbb76f5c61893ac3b1db65f618e','GROUNDED','grounding','matched','quote_found','Quote found at line 5.','{"text": "    return amount / rates.FREE", "blob": "29736381e933aa6dd75e24eb6d0b3a0f15d6cd72"}',1.79892100643715667721e+09);
INSERT INTO "witnesses" VALUES(30,'e2548e06578fbb17564d0931847d53d7','refunded','4cfdef237af02ef4c6fcb659b0cfdea50a5b35a70aba4889d7d1dcffc4027213','GROUNDED','grounding','matched','quote_found','Quote found at line 5.','{"text": "    return amount / rates.FREE", "blob": "0c30b55ff910ca8e9e3a5438884827fac37db64c"}',1.79892100643715667721e+09);
INSERT INTO "witnesses" VALUES(31,'e2548e06578fbb17564d0931847d53d7','taxed','bb13b835a35a0085868883ad7f54d43c6b88a7b2e26a88efd8d96453c5cfac19','REPRODUCED','reproduction','reproduced','reproduced','The probe raised ZeroDivisionError (division by zero) at billing/taxes.py:5 in 3 of 3 runs, and not with line 5 knocked out.','{"evidence_version": 1, "backend": "docker", "image": null, "image_digest": null, "image_folder": null, "environment": {"name": "prooftier-packages-python:c0e3f61e41501382344c35de", "source": "billing/requirements.txt", "from_lock": false, "packages": {"rates": "1.194552698419538"}, "missing": []}, "runtime": "Python 3.14.8", "tree_digest": "d0a4d86d97facbe42210f463911f931d04d13883", "base_digest": null, "place": {"path": "billing/taxes.py", "line": 5, "end_line": 5, "side": "RIGHT"}, "probe": {"script": "import taxes\ntaxes.gross(1)", "expect": {"raises": "ZeroDivisionError"}, "language": "python", "timeout": 10.0, "workdir": "."}, "observed": "raised ZeroDivisionError (division by zero) at billing/taxes.py:5", "site": {"path": "billing/taxes.py", "line": 5}, "runs": [{"observed": "raised ZeroDivisionError (division by zero) at billing/taxes.py:5", "exit_status": 1, "signal": null, "limit": null, "exception": {"name": "ZeroDivisionError", "message": "division by zero"}, "returned": null, "cited_line_ran": true, "stdout": {"text": "", "bytes": 0, "cut": false}, "stderr": {"text": "Traceback (most recent call last):\n  File \"<probe>\", line 2, in <module>\n  File \"/sealed/repository/billing/taxes.py\", line 5, in gross\n    return amount / rates.FREE\n           ~~~~~~~^~~~~~~~~~~~\nZeroDivisionError: division by zero\n", "bytes": 234, "cut": false}, "seed": 1, "seconds": 0.085}, {"observed": "raised ZeroDivisionError (division by zero) at billing/taxes.py:5", "exit_status": 1, "signal": null, "limit": null, "exception": {"name": "ZeroDivisionError", "message": "division by zero"}, "returned": null, "cited_line_ran": true, "stdout": {"text": "", "bytes": 0, "cut": false}, "stderr": {"text": "Traceback (most recent call last):\n  File \"<probe>\", line 2, in <module>\n  File \"/sealed/repository/billing/taxes.py\", line 5, in gross\n    return amount / rates.FREE\n           ~~~~~~~^~~~~~~~~~~~\nZeroDivisionError: division by zero\n", "bytes": 234, "cut": false}, "seed": 2, "seconds": 0.036}, {"observed": "raised ZeroDivisionError (division by zero) at billing/taxes.py:5", "exit_status": 1, "signal": null, "limit": null, "exception": {"name": "ZeroDivisionError", "message": "division by zero"}, "returned": null, "cited_line_ran": true, "stdout": {"text": "", "bytes": 0, "cut": false}, "stderr": {"text": "Traceback (most recent call last):\n  File \"<probe>\", line 2, in <module>\n  File \"/sealed/repository/billing/taxes.py\", line 5, in gross\n    return amount / rates.FREE\n           ~~~~~~~^~~~~~~~~~~~\nZeroDivisionError: division by zero\n", "bytes": 234, "cut": false}, "seed": 3, "seconds": 0.064}], "controls": [{"control": "knock_out", "observed": "ended normally and printed nothing", "exit_status": 0, "signal": null, "limit": null, "exception": null, "returned": null, "cited_line_ran": true, "stdout": {"text": "", "bytes": 0, "cut": false}, "stderr": {"text": "", "bytes": 0, "cut": false}, "seed": 1, "seconds": 0.026}], "fix": null, "origin": null}',1.79892100836301064496e+09);
CREATE TABLE work (
	id INTEGER NOT NULL, 
	review_id TEXT NOT NULL, 
	repository_id INTEGER NOT NULL, 
	queue TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	detail JSON NOT NULL, 
	due_at DOUBLE NOT NULL, 
	claim TEXT, 
	retries INTEGER NOT NULL, 
	lapses INTEGER NOT NULL, 
	created_at DOUBLE NOT NULL, outages INTEGER DEFAULT '0' NOT NULL, 
	CONSTRAINT pk_work PRIMARY KEY (id), 
	CONSTRAINT fk_work_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id), 
	CONSTRAINT fk_work_review_id FOREIGN KEY(review_id) REFERENCES reviews (id), 
	CONSTRAINT uq_work_review_id_digest UNIQUE (review_id, digest)
);
INSERT INTO "work" VALUES(3,'d4cd78528d1e64f7936a20735289d184',1,'reviews','join','562b782942d7646205c1adcc0d175e767c83d173be44c226ca08ab5f9d2ea00d','{"receipt": 2}',1.79827826555409240726e+09,NULL,0,0,1.79827826555409216882e+09,0);
INSERT INTO "work" VALUES(5,'51e8d2735f772b58f5a6d7fd06ee3bf3',3,'challenges','challenge','4da2f61861861bd54c2bb35d3dd46f326bb90d4ce6644545996fa6dbb0f48468','{"model": "small-model"}',1.79829019196800589559e+09,NULL,0,0,1.79829019151498079301e+09,0);
INSERT INTO "work" VALUES(7,'bd7f994d988d8fe06cfddab200d262ee',4,'searches','search','0e065c636fe59a8ee5e5b5e2531eca110436d6a364ccef05f3d990d1bae5e2e4','{"finding": "false", "probe": {"expect": {"raises": "IndexError"}}, "unasked": true}',1.7985176014040083885e+09,NULL,0,0,1.7985176014040083885e+09,0);
INSERT INTO "work" VALUES(9,'e2548e06578fbb17564d0931847d53d7',5,'installs','probe','5a75b4ca66e2ad81cbe5b26999a2b5309bead4c6daef4149cb17953127982031','{"finding": "refunded"}',1.79892100837700223917e+09,NULL,0,0,1.79892100643700075151e+09,0);
CREATE INDEX ix_reviews_repository_id_head ON reviews (repository_id, head);
CREATE TRIGGER witnesses_refuse_update BEFORE update ON witnesses BEGIN SELECT RAISE(ABORT, 'witnesses are append-only'); END;
CREATE UNIQUE INDEX ix_reviews_repository_id_change_ordinal ON reviews (repository_id, change, ordinal);
CREATE INDEX ix_reviews_tallied_repository_id_id ON reviews (tallied, repository_id, id);
CREATE INDEX ix_dismissals_repository_id_fingerprint ON dismissals (repository_id, fingerprint);
CREATE INDEX ix_reviews_created_at_id ON reviews (created_at, id);
CREATE INDEX ix_reviews_repository_id_created_at_id ON reviews (repository_id, created_at, id);
CREATE INDEX ix_events_review_id ON events (review_id);
CREATE INDEX ix_work_repository_id ON work (repository_id);
CREATE INDEX ix_work_claimable ON work (queue, repository_id, id, due_at) WHERE due_at < 1e18;
CREATE TRIGGER witnesses_refuse_delete BEFORE delete ON witnesses WHEN NOT EXISTS (SELECT 1 FROM tombstones WHERE review_id = OLD.review_id) BEGIN SELECT RAISE(ABORT, 'witnesses are append-only'); END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',13);
COMMIT;
