use sigmac_front::Options;

use crate::load_with;

/// The first error, for an agent with this body and n = 2.
fn fault(body: &str) -> Option<String> {
    let text = format!(
        "#include <string.h>
         static int third(const int *p) {{ return p[3]; }}
         agent A(int n, float gain) {{
           interface {{ in<int> input window(1), many[n]; in<int[2]> rows; out<int> output;
                       spec {{ input[n]; many[][1]; rows[2]; output }}; }}
           int state;
           int unused() exchange(input x[n]) {{ return x[7]; }}
           void one(int k) exchange(input x[n], many[] all[1], rows r[2], output y) {{ state++; y = third(r[0]); {body} }}
           void start() {{ if (n > 7) unused(); one(n + 1); }}
         }}
         subgraph root() {{ map {{
           agent a = new A(2, 0);
           for (int i = 0; i < 2; i++) chain(new Count(), a.many[i]);
           connect(new StreamReader<int[2]>(\"-\", 1).output, a.rows);
           wire(a);
         }} }}"
    );
    load_with(&text, &Options::default()).err().map(|errors| errors[0].to_string())
}

#[test]
fn a_constant_index_beyond_an_exchange_variable_is_refused() {
    for (body, said) in [
        ("y = x[3];", "index 3 is out of bounds for `x`, which has 3 tokens with its window"),
        ("if (state) y = *(x - 1);", "index -1 is"),
        ("const int *p = x + n; for (int i = 0; i < n; i++) if (x[i]) y += p[1];", "index 3 is"),
        ("switch (n) { case 1: y = x[9]; break; default: y = third(x); }", "index 3 is"),
        ("y = all[k - 1][0];", "`all`, which has 2 ports"),
        ("for (int i = 0; i < n; i++) all[i][1]++;", "`all`, which has 1 token"),
        ("y = r[2][state];", "index 2 is out of bounds for `r`"),
        ("memcpy(&y, x, 2 * sizeof y);", "index 1 is out of bounds for `y`"),
    ] {
        let fault = fault(body).unwrap_or_else(|| panic!("accepted: {body}"));
        assert!(
            fault.contains(said) && fault.contains("main.sc:") && fault.contains("`a`"),
            "{body}: {fault}"
        );
    }
}

#[test]
fn what_does_not_run_or_touches_nothing_is_accepted() {
    let body = "const int *end = &x[3], *row = r[2];
        y = x[n] + sizeof x[9] + (end - x) + (row != 0) + _Generic(y, int: 0, default: x[9]);
        y += n > 2 ? x[3] : x[0] && n > 2 && r[2][0];
        if (gain > 1 || !strcmp(\"a\", \"b\")) y = r[2][0];
        for (int i = 2; i < n; i++) y = x[3];
        for (int i = 0; i < n; i++) if (i == 3) y = x[3];
        switch (x[0] % n) { case 3: y = x[3]; }
        int at = 3;
        while (at > state) at--;
        y = x[at];
        x -= 1, y = x[3];
        memcpy(&y, x + 9, n - 2);
        if (n < 3) return;
        y = x[9];";
    assert_eq!(fault(body), None);
}
