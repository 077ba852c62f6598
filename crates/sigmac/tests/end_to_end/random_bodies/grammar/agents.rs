//! An agent: its parameters, instance variables and body.

use super::places::Place;
use super::value::Value;
use super::{Scope, Writer};
use crate::random_bodies::types::{INT, Type};

/// Each instance's `id` is below this.
const IDS: i128 = 256;

#[derive(Clone)]
pub struct Port {
    pub token: Type,
    pub rate: usize,
    pub window: usize,
}

impl Port {
    /// Whether the exchange's variable is a token, and no pointer.
    pub fn is_single(&self) -> bool {
        self.rate + self.window == 1
    }

    /// What the body sees.
    pub fn ty(&self) -> Type {
        if self.is_single() { self.token.clone() } else { self.token.clone().array(self.rate + self.window) }
    }
}

/// Its body reads `x` and writes `y`. Its parameters are `int id`, which tells instances apart, and `gain`.
pub struct Agent {
    pub name: String,
    pub input: Port,
    pub output: Port,
    pub gain: Type,
    /// An expression of `id`.
    pub gain_argument: String,
    /// Declarations, with their initialisers if they have any.
    pub variables: Vec<(String, Option<String>)>,
    pub map: String,
    pub body: String,
}

impl Writer {
    pub fn agent(&mut self, input: Port, output: Port) -> Agent {
        self.scope = Scope::default();
        self.functions_left = 0;
        let id = self.known(&Value { text: "id".into(), scalar: INT, range: (0, IDS - 1) });
        self.enter(id);
        let gain = Type::Scalar(self.scalar_type());
        let gain_argument = self.initialiser(&gain, false);
        let place = self.object("gain".into(), gain.clone(), false);
        self.enter(place);

        let (mut variables, mut map, mut state) = (Vec::new(), String::new(), Vec::new());
        for _ in 0..self.pick(&[0, 0, 1, 1, 1, 2]) {
            let is_state = self.one_in(4);
            let place = self.instance_variable(is_state, &mut variables, &mut map);
            state.extend(is_state.then_some(place));
        }
        let keeps_pointer = self.taste.pointers > 0 && self.one_in(20);
        let mut body = if keeps_pointer { self.kept_pointer(&mut variables) } else { String::new() };
        if self.random.u32(..12) < self.taste.initialisers {
            self.shared_table();
        }

        self.functions_left = 2;
        let is_writable = input.window == 0 && self.one_in(5);
        let x = Place { is_input: true, ..self.object("x".into(), input.ty(), is_writable) };
        let y = self.object("y".into(), output.ty(), true);
        self.enter(x);
        let covers_output = self.one_in(if output.is_single() { 2 } else { 3 });
        if covers_output {
            body += &self.cover(&y);
        } else if !output.is_single() && !self.one_in(4) {
            body += &self.counted(output.rate, |it| {
                let element = y.element(&it.index(output.rate).text);
                it.assign(&element)
            });
        }
        self.scope.objects.push(y.clone());
        self.scope.output = Some(y.clone());
        let (count, depth) = self.pick(&[(1, 1), (1, 1), (1, 2), (2, 1), (3, 0)]);
        body += &self.traced(|it| it.statements(count, depth));
        for place in &state {
            let part = self.part(place.clone(), &|ty| !matches!(ty, Type::Array(..)));
            body += &self.assign(&part);
        }
        // Without either, nothing might depend on the input.
        state.extend(
            self.scope.objects.iter().find(|it| it.is_input && (is_writable || !covers_output)).cloned(),
        );
        body += &self.trace(&state);
        Agent { name: self.global_name("Agent"), input, output, gain, gain_argument, variables, map, body }
    }

    fn instance_variable(
        &mut self,
        is_state: bool,
        variables: &mut Vec<(String, Option<String>)>,
        map: &mut String,
    ) -> Place {
        let (ty, name) = (self.object_type(), self.local_name(if is_state { "state" } else { "table" }));
        let mut initialiser = None;
        if ty.is_plain() && !self.one_in(3) {
            *map += &format!("scramble(&{name}, sizeof {name}, id);\n");
        } else if !is_state || self.random.bool() {
            initialiser = Some(self.initialiser(&ty, false));
        }
        variables.push((ty.declare(&name), initialiser));
        let place = self.object(name, ty, is_state);
        self.enter(place.clone());
        place
    }

    /// An instance variable that points to one of two others, and the statement that moves it.
    fn kept_pointer(&mut self, variables: &mut Vec<(String, Option<String>)>) -> String {
        let (ty, name) = (self.element_type(), self.local_name("kept"));
        let [one, other] = [(); 2].map(|()| {
            let name = self.local_name("table");
            variables.push((ty.declare(&name), Some(self.initialiser(&ty, false))));
            self.object(name, ty.clone(), false)
        });
        let (declaration, place) = one.through(&name);
        let (one, other) = (one.address(), other.address());
        variables.push((declaration, Some(one.clone())));
        self.enter(place);
        format!("{name} = {name} == {one} ? {other} : {one};\n")
    }

    fn shared_table(&mut self) {
        let (ty, name) = (self.object_type(), self.global_name("table"));
        let initialiser = self.initialiser(&ty, true);
        self.definitions += &format!("static const {} = {initialiser};\n", ty.declare(&name));
        let place = self.object(name, ty, false);
        self.enter(place);
    }

    /// Writes all of a place that is not yet in scope.
    fn cover(&mut self, place: &Place) -> String {
        let Type::Array(_, length) = place.ty else {
            return format!("{} = {};\n", place.text, self.value_of(&place.ty, Some(place)));
        };
        self.scoped(|it| {
            let counter = it.local_name("i");
            it.scope.indices.push(Value {
                text: counter.clone(),
                scalar: INT,
                range: (0, length as i128 - 1),
            });
            let store = it.cover(&place.element(&counter));
            format!("for (int {counter} = 0; {counter} < {length}; {counter}++) {store}")
        })
    }
}
