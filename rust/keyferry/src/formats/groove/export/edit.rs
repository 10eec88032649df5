//! Makes the actors and grooves of a plan, in the target's hierarchy.

use std::collections::{HashMap, HashSet};

use glam::{DAffine3, DVec3};

use super::keys::{Part, Plan};
use super::models::Models;
use super::naming::{self, Names};
use super::pictures::PictureFile;
use super::request::Request;
use super::target::Target;
use super::tree::Tree;
use super::{geometry, report, slots};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::outputs::warn_of_namesake;
use crate::formats::groove::assembly::Assembly;
use crate::formats::groove::binary::{Actor, ActorId};
use crate::formats::groove::check::limits::MOST_CRUSHABLE_VERTICES;
use crate::formats::groove::codes::{PLACEHOLDER, UNFIT_PART};
use crate::formats::groove::definition::{Groove, Trigger};
use crate::formats::groove::extras::{Origin, StoredGroove};
use crate::formats::groove::fit::{Chain, Link, SIZER, Step};
use crate::formats::groove::options::Game;
use crate::formats::groove::playback::Moment;
use crate::formats::groove::syntax::{Host, Marker};
use crate::names::did_you_mean;
use crate::options::BAD_OPTION;
use crate::scene::NodeId;

/// The kinds of actor that need no chunks beyond those of [`Actor`]: groups, models and bounds.
const PLAIN_KINDS: [u8; 4] = [0, 1, 5, 6];

/// The target after the export.
pub(super) struct Edit {
    pub(super) assembly: Assembly,
    /// The names of the actors whose grooves are now `grooves`.
    pub(super) grooved: HashSet<String>,
    pub(super) grooves: Vec<Groove>,
    /// Without its pictures and checksums, which only the files can tell.
    pub(super) marker: Marker,
    pub(super) pictures: Vec<PictureFile>,
    pub(super) is_car: bool,
    /// For each part, its actors, outermost first.
    pub(super) actors: Vec<Vec<ActorId>>,
}

pub(super) struct Editor<'a> {
    request: &'a Request<'a>,
    target: &'a Target,
    tree: Tree,
    names: Names,
    models: Models<'a>,
    /// The actor that the user chose to hold the export.
    chosen_parent: Option<ActorId>,
    is_car: bool,
    /// Whether the text holds grooves that the scene was imported with.
    returns_home: bool,
    /// The actor that has each node's space.
    holders: HashMap<NodeId, ActorId>,
    grooves: Vec<StoredGroove>,
    grooved: HashSet<String>,
}

impl<'a> Editor<'a> {
    pub(super) fn new(
        request: &'a Request<'a>,
        target: &'a Target,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let existing = target.assembly.by_name();
        let mut theirs: Vec<&str> = existing
            .keys()
            .filter(|it| !target.earlier.actors.contains(it))
            .map(String::as_str)
            .collect();
        theirs.sort_unstable();
        let find = |name: &String| {
            if theirs.contains(&name.as_str()) {
                return Ok(existing[name]);
            }
            let problem =
                BAD_OPTION.with(format!("the option parent: the ACT has no actor {name:?}"));
            let help = did_you_mean(name, theirs.iter().copied()).unwrap_or_default();
            Err(log.refuse(problem.help(help)))
        };
        let imported: HashSet<&str> = request
            .extras
            .iter()
            .flat_map(|extras| &extras.actor)
            .map(|it| it.name.as_str())
            .collect();
        let (at_home, strangers): (Vec<&str>, Vec<&str>) = target
            .file
            .grooves()
            .map(|groove| groove.actor.as_str())
            .partition(|name| imported.contains(name));
        let returns_home =
            at_home.iter().any(|name| target.earlier.actors.iter().all(|ours| ours != name));
        // A groove without an actor must not come to move one of ours.
        let spoken_for = theirs.iter().copied().chain(strangers);
        Ok(Self {
            request,
            target,
            tree: Tree::new(target),
            names: Names::new(".ACT", spoken_for, &target.earlier.actors),
            models: Models::new(request, target, returns_home),
            chosen_parent: request.options.parent.as_ref().map(find).transpose()?,
            is_car: target.file.header().is_some()
                || request.extras.iter().any(|extras| extras.binds_slots()),
            returns_home,
            holders: HashMap::new(),
            grooves: Vec::new(),
            grooved: HashSet::new(),
        })
    }

    pub(super) fn apply(mut self, plan: &Plan, log: &mut Diagnostics) -> Edit {
        let actors: Vec<Vec<ActorId>> =
            plan.parts.iter().map(|part| self.place(part, log)).collect();
        if self.request.options.idle_grooves && self.is_car {
            for &id in actors.iter().flatten() {
                self.keep_from_denting(id);
            }
        }
        self.models.materials.report(log);
        let moves = self.borrowed_actors();
        for name in &self.target.earlier.moves {
            if self.grooved.insert(name.clone()) {
                self.tree.stop(name);
            }
        }
        self.grooved.extend(self.tree.remove_leftovers());
        let mut assembly = self.tree.assembly;
        if self.target.file.centres_wheels() {
            assembly.steady_pivots();
        }
        self.models.sweep(&mut assembly);
        if self.target.lacks_act()
            && assembly.actors.in_file_order().iter().any(|&id| !assembly.actors[id].placeholder)
        {
            let problem = PLACEHOLDER.with(format!(
                "{:?} has no ACT beside it, so the actors go into a new one",
                self.target.path
            ));
            let help = "to add them to the game's own ACT, put that beside it";
            log.push(problem.help(help).advise("name it", "act", "FILE"));
        }
        let mut marker = Marker {
            name: self.target.earlier.name.clone(),
            actors: self.names.into_ours(self.returns_home),
            models: self.models.names.into_ours(self.returns_home),
            materials: self.models.materials.names.into_ours(self.returns_home),
            moves,
            ..Marker::default()
        };
        // The root outlasts any export, since others may come to hang from it.
        marker.actors.retain(|name| {
            assembly.actors.children(None).iter().all(|&root| assembly.actors[root].name != *name)
        });
        if !marker.is_empty() || plan.clocks.iter().any(|&clock| clock != self.target.file.clock())
        {
            let names = self.request.loops.iter().map(|it| naming::clip_label(&it.clip.name));
            marker.clips = names.zip(plan.clocks.iter().copied()).collect();
        }
        self.grooves.sort_by_key(|stored| stored.order);
        let grooves = self.grooves.into_iter().map(|stored| stored.groove).collect();
        let earlier = &self.target.earlier;
        if !plan.parts.is_empty() {
            let actors_of = |it: &Marker| [it.actors.clone(), it.moves.clone()].concat();
            warn_of_namesake(&earlier.name, actors_of(earlier), actors_of(&marker), log);
        }
        let pictures = self.models.materials.pictures.files;
        Edit {
            assembly,
            grooved: self.grooved,
            grooves,
            marker,
            pictures,
            is_car: self.is_car,
            actors,
        }
    }

    /// A part of a car that has a groove does not dent, and so may have any number of vertices.
    fn keep_from_denting(&mut self, id: ActorId) {
        let assembly = &self.tree.assembly;
        let actor = assembly.actors[id].name.clone();
        let is_large =
            assembly.own_model(id).is_some_and(|it| it.positions.len() > MOST_CRUSHABLE_VERTICES);
        let has_groove = self.grooves.iter().any(|stored| stored.groove.actor == actor);
        let always_dents = self.target.crush_entries.iter().any(|entry| entry.actor == actor);
        if is_large && !has_groove && !always_dents && self.tree.can_take_groove(id) {
            let groove = Groove { actor, ..Groove::default() };
            self.grooves.push(StoredGroove { order: u32::MAX, groove });
        }
    }

    /// The adopted actors that have a groove only because of this export.
    fn borrowed_actors(&self) -> Vec<String> {
        let Target { file, earlier, .. } = self.target;
        let is_ours = |name: &&String| {
            earlier.moves.contains(name) || file.grooves().all(|it| it.actor != **name)
        };
        let has_groove =
            |name: &&String| self.grooves.iter().any(|stored| stored.groove.actor == **name);
        let adopted = self.request.adopted.iter().filter_map(|&node| self.request.origin(node));
        adopted.map(|origin| &origin.name).filter(is_ours).filter(has_groove).cloned().collect()
    }

    fn place(&mut self, part: &Part, log: &mut Diagnostics) -> Vec<ActorId> {
        let (node, origin) = (part.node(), self.request.origin(part.node()));
        let above = self.request.scene[part.nodes[0]].parent.map(|parent| self.holders[&parent]);
        let is_placeholder = origin.is_some_and(|origin| origin.placeholder);
        let existing = origin
            .filter(|_| !is_placeholder)
            .and_then(|origin| self.tree.claim(&origin.name, above));
        let before = existing.filter(|_| self.request.adopted.contains(&node)).map(|id| {
            let place = (!self.tree.moves(Some(id))).then(|| self.tree.world(Some(id)).translation);
            (place, self.tree.assembly.own_model(id).cloned())
        });
        let mut parent =
            if is_placeholder { above } else { self.parent_for(part, existing, above) };
        let from_above = if parent == above {
            DAffine3::IDENTITY
        } else {
            self.tree.world(parent).inverse() * self.tree.world(above)
        };
        let mut links = self.links(part, from_above);
        let last = links.pop().unwrap_or_default();

        let under_placeholder =
            above.is_some_and(|above| self.tree.assembly.actors[above].placeholder);
        if under_placeholder
            || (is_placeholder
                && (above.is_some()
                    || !links.is_empty()
                    || !last.matrix.abs_diff_eq(DAffine3::IDENTITY, 1e-6)))
        {
            let name = self.request.scene.label(node);
            let problem = UNFIT_PART.with(format!(
                "the new place or motion of {name:?} needs a change to an ACT that was not \
                 imported"
            ));
            log.push(problem.object(name).advise(
                "edit an import that was given its actors",
                "act",
                "FILE",
            ));
        }
        let mut actors = Vec::new();
        for link in links {
            let name = self.names.make(
                self.prefix(),
                &format!("{}_dummy", self.names.stem(&self.request.scene.label(node))),
            );
            let dummy = *parent.insert(self.tree.add(name, parent));
            if link.sized {
                let model = Some(self.models.add_sizer(&mut self.tree.assembly));
                self.tree.assembly.actors[dummy] =
                    Actor { kind: Actor::MODEL, model, ..self.tree.assembly.actors[dummy].clone() };
            }
            self.animate(dummy, link, node, &[]);
            actors.push(dummy);
        }
        let holder = match (existing, origin) {
            (Some(id), _) => id,
            (_, Some(origin)) if is_placeholder => self.tree.assembly.add_placeholder(&origin.name),
            _ => self.new_holder(part, parent, last.groove.is_some()),
        };
        self.tree.attach(holder, parent);
        self.animate(
            holder,
            last,
            node,
            origin.filter(|_| part.kept).map_or(&[], |origin| &origin.grooves),
        );
        self.dress(holder, node, log);
        if let Some((place, model)) = before {
            let replaced =
                model.filter(|model| self.tree.assembly.own_model(holder) != Some(model));
            report::takeover(self.request, node, place, replaced.as_ref(), log);
        }
        self.holders.insert(node, holder);
        actors.push(holder);
        actors
    }

    /// `above` is the actor of the part's parent in the scene.
    fn parent_for(
        &mut self,
        part: &Part,
        existing: Option<ActorId>,
        above: Option<ActorId>,
    ) -> Option<ActorId> {
        if let Some(present) = existing.map(|id| self.tree.true_parent(id)) {
            // Someone else's actor changes its parent only where that changes how it moves.
            let must_move = above.is_some() && (self.tree.moves(above) || self.tree.moves(present));
            return if must_move { above } else { present };
        }
        let is_imported_root =
            self.request.origin(part.node()).is_some_and(|origin| origin.order == 0);
        if above.is_some()
            || self.chosen_parent.is_some()
            || (is_imported_root && self.tree.roots().is_empty())
        {
            return above.or(self.chosen_parent);
        }
        let position = part
            .nodes
            .iter()
            .map(|&node| self.request.rest(node))
            .fold(DAffine3::IDENTITY, |a, b| a * b);
        let is_track = matches!(self.target.file.host, Host::Race);
        let column = is_track
            .then(|| self.tree.nearest_column(self.request.in_units(position).translation))
            .flatten();
        let root = column.or_else(|| self.tree.steady_root());
        Some(root.unwrap_or_else(|| {
            self.tree.add_root(self.names.make("", &format!("{}_root", self.target.earlier.name)))
        }))
    }

    fn links(&self, part: &Part, from_above: DAffine3) -> Vec<Link> {
        let (start, for_dethrace) =
            ([Step::Still(from_above)], self.request.game == Some(Game::C1));
        match self.request.origin(part.node()).filter(|_| part.kept) {
            Some(Origin { matrix, grooves, .. }) => {
                Chain::new(start.iter().chain(&part.fit.steps), part.slack).finish_with(
                    DAffine3::from_cols_array(matrix),
                    grooves.is_empty(),
                    for_dethrace,
                )
            }
            None => {
                let (before, after) = slots::steps(&self.request.extras[part.node().0]);
                Chain::new(
                    start.iter().chain(&before).chain(&part.fit.steps).chain(&after),
                    part.slack,
                )
                .finish(for_dethrace)
            }
        }
    }

    /// On a track, only actors whose names begin with `&` collide where they have moved to.
    fn prefix(&self) -> &'static str {
        if self.is_car { "" } else { "&" }
    }

    fn new_holder(
        &mut self,
        part: &Part,
        parent: Option<ActorId>,
        has_new_groove: bool,
    ) -> ActorId {
        let (label, origin) =
            (self.request.scene.label(part.node()), self.request.origin(part.node()));
        let wanted = origin
            .map(|origin| &origin.name)
            .or(Some(&label).filter(|label| label.to_ascii_uppercase().ends_with(".ACT")));
        let name = match wanted.and_then(|wanted| self.names.keep(wanted)) {
            Some(name) => name,
            // The actors of a track repeat names, have none, or hold its grid in them.
            None => match origin.filter(|it| {
                !has_new_groove && it.grooves.is_empty() && self.target.assembly.actors.count() == 0
            }) {
                Some(origin) => origin.name.clone(),
                None => self.names.make(self.prefix(), &label),
            },
        };
        let id = self.tree.add(name, parent);
        if let Some(Origin { kind, style, model, material, bounds, .. }) = origin.cloned() {
            let (actor, kind) = (
                &mut self.tree.assembly.actors[id],
                if PLAIN_KINDS.contains(&kind) { kind } else { Actor::GROUP },
            );
            *actor = Actor { kind, style, model, material, bounds, ..actor.clone() };
        }
        id
    }

    /// Gives an actor its matrix, and the groove of its link or those that were `kept`.
    fn animate(&mut self, id: ActorId, link: Link, node: NodeId, kept: &[StoredGroove]) {
        let (extras, origin) = (&self.request.extras[node.0], self.request.origin(node));
        let imported = origin.and_then(Origin::groove).map(|groove| groove.trigger);
        let usual = if self.is_car && !matches!(self.target.file.host, Host::Race) {
            Trigger::Constant
        } else {
            Trigger::Distance
        };
        let trigger = extras.trigger.or(imported).or(self.request.options.trigger).unwrap_or(usual);
        let order = origin
            .and_then(|origin| origin.grooves.first())
            .map_or(u32::MAX, |stored| stored.order);
        let mut grooves = kept.to_vec();
        grooves.extend(link.groove.map(|groove| StoredGroove { order, groove }));
        if !grooves.is_empty() && kept.is_empty() && !self.tree.can_take_groove(id) {
            self.tree.assembly.actors[id].name =
                self.names.make(self.prefix(), &self.request.scene.label(node));
        }
        let name = self.tree.assembly.actors[id].name.clone();
        for StoredGroove { groove, .. } in &mut grooves {
            groove.actor.clone_from(&name);
            if kept.is_empty() || Some(trigger) != imported {
                groove.trigger = trigger;
            }
        }
        let merged = grooves.iter().map(|stored| stored.groove.clone()).reduce(Groove::then);
        self.tree.pose(
            id,
            link.matrix,
            merged.map(|groove| groove.play(&link.matrix, DVec3::ZERO, Moment::default())),
        );
        if self.tree.answers_to_name(id) || !grooves.is_empty() {
            self.grooved.insert(name);
        }
        self.grooves.extend(grooves);
    }

    /// Gives an actor its node's model and visibility. A node without a mesh leaves the model as it
    /// is.
    fn dress(&mut self, id: ActorId, node: NodeId, log: &mut Diagnostics) {
        let assembly = &mut self.tree.assembly;
        if let Some(mesh) =
            geometry::real(&self.request.scene, node).filter(|_| !assembly.actors[id].placeholder)
        {
            let model = self.models.store(node, mesh, id, assembly, log);
            if assembly.shown_model(id) != Some(&model) || self.request.origin(node).is_none() {
                (assembly.actors[id].kind, assembly.actors[id].model) = (Actor::MODEL, Some(model));
            }
        } else if assembly.actors[id].model.as_deref() == Some(SIZER) {
            self.models.add_sizer(assembly);
        }
        // Editors drop visibility more often than artists mean to reveal a hidden actor.
        if !self.request.scene[node].visible {
            assembly.actors[id].style = Actor::HIDDEN;
        }
    }
}
