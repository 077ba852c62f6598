//! Whatever a compilation or a link reads, the cache notices its change.

use std::process::Command;

use sigmac_toolchain::{Kind, Optimization, Options, Source, Toolchain};
use tempfile::TempDir;

const MAIN: &str = "int answer(void);
#ifdef ANSWER
int answer(void) { return ANSWER; }
#endif
int main(void) { return answer(); }";

/// Runs `once`, and then `each` for two values of `$N`, which the program must return. `a.o` is an object that does.
fn follows(once: &str, each: &str, flags: &str) {
    let directory = TempDir::with_prefix("in put#").unwrap();
    let shell = |script: &str, answer: i32| {
        let object = "echo \"int answer(void) { return $N; }\" | cc -c -x c - -o a.o";
        let mut command = Command::new("sh");
        command.args(["-ec", &format!("{object}; {script}")]).env("N", answer.to_string());
        assert!(command.current_dir(&directory).status().unwrap().success());
    };
    let here = directory.path().to_str().unwrap();
    let flags = Vec::from_iter(flags.split(' ').map(|flag| flag.replace("HERE", here)));
    let options = Options { flags, cache: Some(directory.path().join("cache")), ..Options::default() };
    let main = [Source {
        name: "main.c".into(),
        text: MAIN.into(),
        kind: Kind::C,
        optimization: Optimization::None,
    }];
    // As the driver does, around the objects and their link. It returns whether the whole was cached.
    let check = |answer| {
        let toolchain = Toolchain::new(options.clone()).unwrap();
        let recalled = toolchain.recall(&toolchain.key()).map(|entry| entry.path);
        let executable =
            recalled.clone().unwrap_or_else(|| toolchain.link(&toolchain.compile(&main).unwrap()).unwrap());
        toolchain.remember(&toolchain.key(), &executable, b"").unwrap();
        assert_eq!(Command::new(executable).status().unwrap().code(), Some(answer), "{each}");
        recalled.is_some()
    };
    shell(once, 1);
    for answer in [5, 6] {
        shell(each, answer);
        check(answer);
    }
    assert!(check(6), "{each}");
}

#[test]
fn members_of_thin_archives() {
    follows("mkdir lib; ar csrDT lib/libthin.a a.o", ":", "-LHERE/lib -lthin");
    follows("ar csrDT libthin.a a.o; echo 'GROUP(-lthin)' > libscript.so", ":", "-LHERE -lscript");
}

#[test]
fn what_a_linker_script_names() {
    follows("echo \"INPUT(\\\"$PWD/a.o\\\")\" > script", ":", "HERE/script");
}

#[test]
fn a_library_that_comes_to_hide_another() {
    let each = "ar rcs $N/libreal.a a.o";
    follows("mkdir 5 6", each, "-LHERE/6 -LHERE/5 -lreal");
    follows("mkdir 5 6; echo 'INPUT(-lreal)' > 5/libscript.a", each, "-LHERE/6 -LHERE/5 -lscript");
}

#[test]
fn response_files() {
    follows("echo \"'@$PWD/inner'\" > outer", "echo -DANSWER=$N > inner", "@HERE/outer");
    follows(":", "mv a.o $N.o; echo \"'$PWD/$N.o'\" > list", "-Wl,@HERE/list");
}

#[test]
fn headers_that_flags_bring_in() {
    follows(
        "echo '#include \"inner.h\"' > outer.h",
        "echo \"#define ANSWER $N\" > inner.h",
        "-include HERE/outer.h",
    );
}

#[test]
fn a_linker_that_tells_nothing_leaves_scripts_uncached() {
    let directory = TempDir::new().unwrap();
    let [compiler, script] = ["cc", "script"].map(|name| directory.path().join(name).display().to_string());
    let refusal =
        "case \"$*\" in *--dependency-file*) echo unknown option --dependency-file >&2; exit 1; esac";
    std::fs::write(&compiler, format!("{refusal}; exec cc \"$@\"")).unwrap();
    std::fs::write(&script, "INPUT(-lm)").unwrap();
    for (flags, is_cacheable) in [(vec![], true), (vec![script], false)] {
        let (compiler, cache) = (vec!["sh".into(), compiler.clone()], Some(directory.path().join("cache")));
        let toolchain = Toolchain::new(Options { compiler, flags, cache, ..Options::default() }).unwrap();
        let text = "int main(void) { return 0; }".into();
        let main = Source { name: "main.c".into(), text, kind: Kind::C, optimization: Optimization::None };
        toolchain.link(&toolchain.compile(&[main]).unwrap()).unwrap();
        assert_eq!(toolchain.is_cacheable(), is_cacheable);
    }
}
